import type { Name } from '../core/names.js';
import { printable, quoted } from '../core/text.js';
import { formatShown } from '../policy/shown-text.js';
import { type Digest, type ActivityEvent, totalOf } from './activity-event.js';

export interface Notification extends Digest {
  /** The same on every retry. */
  id: string;
}

const MAX_SLACK_LINES = 10;
const MAX_SLACK_TEXT = 2900;
const VERBS = { acted: 'did', held: 'is waiting to do', refused: 'was refused' } as const;

function sentence({ type, actor, action, class: name, hold }: ActivityEvent): string {
  if (type === 'withheld') return 'a new or changed tool is withheld';
  return `${actor} ${VERBS[type]} ${action}${name ? ` (${name})` : ''}${hold ? `, hold ${hold}` : ''}`;
}

function headline(gateway: Name, notification: Notification): string {
  const [only] = notification.events;
  if (only && totalOf(notification) === 1) return `At ${gateway}, ${sentence(only)}.`;
  const { held = 0, acted = 0, withheld = 0 } = notification.counts;
  const parts = [
    held > 0 && `${held} held`,
    acted > 0 && `${acted} done and reported`,
    withheld > 0 && `${withheld} new or changed ${withheld > 1 ? 'tools' : 'tool'} withheld`,
  ];
  return `At ${gateway}: ${parts.filter(Boolean).join(', ')}.`;
}

/** A single event's fields are repeated at the top level, for simple receivers. */
function asJson(gateway: Name, to: Name, notification: Notification): object {
  const { id, counts, events } = notification;
  const total = totalOf(notification);
  const top = total === 1 ? events[0] : { type: 'summary' };
  const omitted = total - events.length;
  return { id, gateway, to, text: headline(gateway, notification), ...top, counts, events, omitted };
}

/** Slack reads `<…>` as a link or a mention, even with formatting off. */
function slackText(text: string): string {
  return printable(text).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

function detailOf(event: ActivityEvent, isOneOfMany: boolean): string {
  const { shown, request, call, reason, rule } = event;
  const lead = isOneOfMany ? [`${sentence(event)}.`, shown && `${formatShown(shown)}.`] : [];
  return [...lead, request, call && quoted(call, Infinity), reason, rule && `(${rule})`].filter(Boolean).join(' ');
}

function asSlack(gateway: Name, _to: Name, notification: Notification): object {
  const total = totalOf(notification);
  const listed = notification.events.slice(0, MAX_SLACK_LINES);
  // A phone shows only `text`, so the values of a single event go there.
  const values = total === 1 && listed[0]?.shown ? ` ${formatShown(listed[0].shown)}` : '';
  const title = `${headline(gateway, notification)}${values}`;
  const lines = [
    title,
    ...listed.map((event) => detailOf(event, total > 1)).filter(Boolean),
    ...(total > listed.length ? [`And ${total - listed.length} more.`] : []),
  ];
  return {
    text: slackText(title).slice(0, MAX_SLACK_TEXT),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: lines.map((line) => ({
      type: 'section',
      text: { type: 'plain_text', text: slackText(line).slice(0, MAX_SLACK_TEXT), emoji: false },
    })),
  };
}

export const NOTIFICATION_FORMATS = { json: asJson, slack: asSlack } as const;
