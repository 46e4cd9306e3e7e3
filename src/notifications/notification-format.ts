import type { Name } from '../core/names.js';
import { printable, quoted, startOf } from '../core/text.js';
import { formatShown } from '../policy/shown-text.js';
import { type Digest, type ActivityEvent, mostUrgent, totalOf } from './activity-event.js';

export interface Notification extends Digest {
  /** The same on every retry. */
  id: string;
}

/** What a notification needs of the config. */
interface Gateway {
  name: Name;
  console_url?: string;
}

const MAX_SLACK_LINES = 10;
const MAX_SLACK_TEXT = 2900;
const VERBS = { acted: 'was allowed to do', held: 'is waiting to do', refused: 'was refused' } as const;

function sentence({ type, actor, action, class: name, hold, retrying }: ActivityEvent): string {
  if (type === 'withheld') return 'a new or changed tool is withheld';
  const what = `${action}${name ? ` (${name})` : ''}`;
  const id = hold ? `, hold ${hold}` : '';
  if (type !== 'failed') return `${actor} ${VERBS[type]} ${what}${id}`;
  if (!hold) return `${what} by ${actor} was allowed, but failed`;
  return `${what} by ${actor} was approved, but ${retrying ? 'has not been delivered yet' : 'did not go through'}${id}`;
}

/** The place in the console for an event, or its inbox. A link grants nothing: whoever follows it must sign in. */
function linkTo({ console_url: origin }: Gateway, event?: ActivityEvent): string | undefined {
  if (origin === undefined) return undefined;
  if (event?.hold) return `${origin}/console#inbox?hold=${event.hold}`;
  if (event?.type === 'withheld') return `${origin}/console#inbox?kind=tools`;
  return `${origin}/console#${event ? 'autonomy' : 'inbox'}`;
}

function headline(gateway: Name, notification: Notification): string {
  const [only] = notification.events;
  if (only && totalOf(notification) === 1) return `At ${gateway}, ${sentence(only)}.`;
  const { held = 0, acted = 0, failed = 0, withheld = 0 } = notification.counts;
  const parts = [
    held > 0 && `${held} held`,
    failed > 0 && `${failed} failed`,
    acted > 0 && `${acted} allowed and reported`,
    withheld > 0 && `${withheld} new or changed ${withheld > 1 ? 'tools' : 'tool'} withheld`,
  ];
  return `At ${gateway}: ${parts.filter(Boolean).join(', ')}.`;
}

/** A single event's fields are repeated at the top level, for simple receivers. */
function asJson(gateway: Gateway, to: Name, notification: Notification): object {
  const { id, counts } = notification;
  const events = notification.events.map((event) => ({ ...event, link: linkTo(gateway, event) }));
  const total = totalOf(notification);
  const top = total === 1 ? events[0] : { type: 'summary', link: linkTo(gateway) };
  const [text, omitted] = [headline(gateway.name, notification), total - events.length];
  return { id, gateway: gateway.name, to, text, ...top, counts, events, omitted };
}

/** Slack reads `<…>` as a link or a mention, even with formatting off. */
function slackText(text: string): string {
  const escaped = printable(text).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return startOf(escaped, MAX_SLACK_TEXT);
}

function detailOf(event: ActivityEvent, isOneOfMany: boolean): string {
  const { shown, request, call, reason, rule, approvals_needed: people } = event;
  const lead = isOneOfMany ? [`${sentence(event)}.`, shown && `${formatShown(shown)}.`] : [];
  const why = [reason, rule && `(${rule})`, people && `${people} people must approve it.`];
  return [...lead, request, call && quoted(call, Infinity), ...why].filter(Boolean).join(' ');
}

function textBlock(line: string): object {
  return {
    type: 'section',
    text: { type: 'plain_text', text: slackText(line), emoji: false },
  };
}

/** The only formatted text. It holds nothing that a caller wrote. */
function linkBlocks(gateway: Gateway, event?: ActivityEvent): object[] {
  const link = linkTo(gateway, event);
  const label = event?.type === 'held' ? 'Review and decide' : 'Open in the console';
  return link ? [{ type: 'section', text: { type: 'mrkdwn', text: `*<${link}|${label}>*`, verbatim: true } }] : [];
}

function asSlack(gateway: Gateway, _to: Name, notification: Notification): object {
  const total = totalOf(notification);
  const listed = mostUrgent(notification.events, MAX_SLACK_LINES);
  // A phone shows only `text`, so the values of a single event go there.
  const values = total === 1 && listed[0]?.shown ? ` ${formatShown(listed[0].shown)}` : '';
  const title = `${headline(gateway.name, notification)}${values}`;
  const details = listed.flatMap((event) => {
    const detail = detailOf(event, total > 1);
    return [...(detail ? [textBlock(detail)] : []), ...linkBlocks(gateway, event)];
  });
  const rest = total > listed.length ? [textBlock(`And ${total - listed.length} more.`), ...linkBlocks(gateway)] : [];
  return {
    text: slackText(title),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [textBlock(title), ...details, ...rest],
  };
}

export const NOTIFICATION_FORMATS = { json: asJson, slack: asSlack } as const;
