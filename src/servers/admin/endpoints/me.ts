import type { Name } from '../../../core/names.js';
import { ok } from '../../endpoint.js';
import type { AdminEndpoint } from './admin-endpoint.js';
import { isOperator, type Role } from '../roles.js';
import type { PodState } from '../../pod-state.js';
import type { Committer } from '../../../receipts/committer.js';
import type { WebhookSender } from '../../../notifications/webhook-sender.js';

export interface MeParts {
  committer: Committer;
  webhooks: WebhookSender;
  pod: PodState;
}

/** Who is asking, and of which gateway. */
export interface MeView {
  name: Name;
  role: Role;
  gateway: Name;
  mode: 'enforce' | 'shadow';
  policy: string;
  console_url?: string;
  /** The actions on the proxy port, and which of them the gateway answers itself. */
  actions: { action: string; own: boolean; class?: string }[];
  /** Signs this instance's receipts. */
  receipt_key: string;
  /** Signs notifications, from every replica. */
  notification_key: string;
  /** What is wrong with the gateway's pod, if anything. */
  warnings?: string[];
}

export const ME_ENDPOINT: AdminEndpoint<MeParts> = {
  methods: ['GET'],
  path: '/admin/me',
  ownersToo: true,
  async handle(request, { committer, webhooks, pod }) {
    const { config, hash, intents } = request.snapshot;
    const onProxyPort = [...intents.values()].filter(({ servedBy }) => servedBy !== 'admin');
    return ok({
      name: request.actor.name,
      role: isOperator(request) ? 'operator' : 'owner',
      gateway: config.name,
      mode: config.mode,
      policy: hash,
      console_url: config.console_url,
      actions: onProxyPort.map((intent) => ({
        action: intent.action,
        own: intent.servedBy === 'gateway',
        class: intent.class,
      })),
      receipt_key: committer.chain.key,
      notification_key: await webhooks.publicKey(),
      warnings: pod.warnings,
    } satisfies MeView);
  },
};
