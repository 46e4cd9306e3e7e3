import { RESPOND_ACTION } from '../protocols/mailbox.js';
import type { Config } from './schema.js';

/** Having received a message is what entitles an actor to respond, so by default that action needs no relation. */
export function withRespondIntent(config: Config): Config {
  if (!config.mailbox) return config;
  const given = config.policy.intents.get(RESPOND_ACTION);
  const intent = { ...given, required_posture: given?.required_posture ?? '#10000' };
  return {
    ...config,
    policy: { ...config.policy, intents: new Map(config.policy.intents).set(RESPOND_ACTION, intent) },
  };
}
