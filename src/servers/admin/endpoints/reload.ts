import { InputError } from '../../../core/input-error.js';
import { Refusal } from '../../../core/refusal.js';
import { ok } from '../../endpoint.js';
import type { AdminEndpoint } from './admin-endpoint.js';
import type { LiveConfig } from '../../../config/live-config.js';

export interface ReloadParts {
  config: LiveConfig;
  recheckKeys: () => Promise<void>;
}

export const RELOAD_ENDPOINT: AdminEndpoint<ReloadParts> = {
  methods: ['POST'],
  path: '/admin/reload',
  action: 'cortex_policy_update',
  async handle(_request, parts) {
    const { config } = parts;
    try {
      const { hash, warnings } = await config.reload();
      // This runs before the response, so that undoing the edit at once cannot restore what the edit withdrew.
      await parts.recheckKeys();
      return ok({ status: 'reloaded', policy: hash, warnings, awaiting_restart: config.awaitingRestart });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      throw new Refusal('bad_request', `The last good config stays in force. ${error.message}`);
    }
  },
};
