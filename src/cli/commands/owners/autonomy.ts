import { Argument, InvalidArgumentError } from 'commander';
import type { ActivityEvent } from '../../../notifications/activity-event.js';
import type { ClassView, OwnerView, TierView } from '../../../servers/admin/endpoints/owner-view.js';
import { InputError } from '../../../core/input-error.js';
import { requireName } from '../../../core/names.js';
import { isStricter, type Tier, TIERS } from '../../../policy/autonomy.js';
import { formatShown } from '../../../policy/shown-text.js';
import { callAdmin, listAdmin } from '../../admin-api.js';
import { asCount, type CliCommand, type RemoteOptions } from '../../options.js';
import { type Fields, formatTime, type Lines, show, table, warn } from '../../output.js';

type ContextOptions = RemoteOptions & { context?: string };

const ownerPath = (owner: string): string => `owners/${requireName(owner)}`;
const overridePath = (owner: string, name: string): string =>
  `${ownerPath(owner)}/overrides/${encodeURIComponent(name)}`;

function asScore(text: string): number {
  if (!/^\d{1,3}(\.\d+)?$/.test(text) || Number(text) > 100)
    throw new InvalidArgumentError('Give a number from 0 to 100.');
  return Number(text);
}

function tierFields(name: string, { tier, source, locked }: TierView, about?: ClassView): Fields {
  const from = locked ? `${source} ${locked.has_score}/${locked.needs_score}` : source;
  return { class: name, tier, from, actions: about?.actions, why: about?.why };
}

/** A context has a row only where it differs from its class. */
function formatOwner({ owner, sync_score: score, agents, classes, overrides }: OwnerView): Lines {
  const rows = classes.flatMap((view) => [
    tierFields(view.class, view, view),
    ...view.contexts
      .filter(({ tier, source }) => tier !== view.tier || source !== view.source)
      .map((inContext) => tierFields(`  in ${inContext.context}`, inContext)),
  ]);
  const overrideRows = overrides.map(({ class: override, context, tier, by }) => ({ override, context, tier, by }));
  const title = `${owner} has sync_score ${score}, and owns ${agents.join(', ') || 'no agent'}.`;
  return [title, '', table(rows), overrides.length > 0 && ['', table(overrideRows)]];
}

/** Calls an owner endpoint, and prints the updated settings that it returns. */
async function callAndShow(options: RemoteOptions, method: string, path: string, json?: object): Promise<OwnerView> {
  const view = await callAdmin<OwnerView>(options, method, path, json);
  show(options, view, () => formatOwner(view));
  return view;
}

async function showOwners(options: RemoteOptions, owner: string | undefined): Promise<void> {
  if (owner !== undefined) {
    await callAndShow(options, 'GET', ownerPath(owner));
    return;
  }
  const owners = await listAdmin<OwnerView>(options, 'owners');
  show(options, { owners }, () => [
    owners.length === 0 && 'The config lists nobody under owners.',
    owners.map((view, index) => [index > 0 && '', formatOwner(view)]),
  ]);
}

async function setScore(options: RemoteOptions, owner: string, score: number): Promise<void> {
  await callAndShow(options, 'PUT', `${ownerPath(owner)}/score`, { sync_score: score });
}

async function override(options: ContextOptions, owner: string, name: string, tier: Tier): Promise<void> {
  const { context } = options;
  const { classes } = await callAndShow(options, 'PUT', overridePath(owner, name), { tier, context });
  const changed = classes.find((view) => view.class === name.toLowerCase());
  const inForce = context === undefined ? changed : changed?.contexts.find((view) => view.context === context);
  const looser = context === undefined ? (changed?.contexts ?? []).filter((view) => isStricter(tier, view.tier)) : [];
  for (const view of looser)
    warn(
      `In the context ${view.context} it stays ${view.tier}. To end that: cortexgate autonomy reset ${owner} ${name} --context ${view.context}`,
    );
  if (!inForce || inForce.tier === tier) return;
  const why = inForce.source === 'operator' ? "an operator's override is stricter" : 'an operator can only tighten';
  warn(`The override is stored, but the tier stays ${inForce.tier}: ${why}.`);
}

async function reset(
  options: ContextOptions & { score?: boolean },
  owner: string,
  name: string | undefined,
): Promise<void> {
  const { context, score = false } = options;
  if (score === (name !== undefined) || (score && context !== undefined))
    throw new InputError('give a class, with --context if its override has one, or else --score alone');
  if (name === undefined) await callAndShow(options, 'DELETE', `${ownerPath(owner)}/score`);
  else await callAndShow(options, 'DELETE', overridePath(owner, name), { context });
}

async function feed(options: RemoteOptions & { limit: number }, owner: string): Promise<void> {
  const path = `${ownerPath(owner)}/feed?limit=${options.limit}`;
  const response = await callAdmin<{ feed: ActivityEvent[] }>(options, 'GET', path);
  const hasRules = response.feed.some(({ reason, shown }) => reason ?? shown);
  const rows = response.feed.map(
    ({ at, type, mode, actor, action, class: actionClass, tier, hold, request, ...event }) => {
      const what = mode ? `${type} (${mode})` : type;
      return {
        at: formatTime(at),
        what,
        actor,
        action,
        class: actionClass,
        tier,
        hold,
        ...(hasRules && { reason: event.reason }),
        request,
        ...(hasRules && { shown: event.shown && formatShown(event.shown) }),
      };
    },
  );
  show(options, response, () => table(rows, 'Nothing has happened yet.'));
}

export function autonomy(program: CliCommand): void {
  const group = program.command('autonomy').description("see and set what an owner's agents may do without asking");
  const contextOption = ['--context <name>', 'only for the intents with this context'] as const;

  group.operatorCommand('show [owner]', 'show each class with its tier, and what is locked').run(showOwners);
  group
    .operatorCommand('set-score <owner>', "as an operator, set an owner's sync_score")
    .argument('<score>', 'from 0 to 100', asScore)
    .run(setScore);
  group
    .operatorCommand(
      'override <owner> <class>',
      "set a class's tier, and decide its waiting holds again; never also ends your looser overrides for its contexts; an operator can only tighten it",
    )
    .addArgument(new Argument('<tier>', 'the tier').choices(TIERS))
    .option(...contextOption)
    .run(override);
  group
    .operatorCommand('reset <owner> [class]', 'remove your override of a class, or a score that was set')
    .option(...contextOption)
    .option('--score', "go back to the config's sync_score")
    .run(reset);
  group
    .operatorCommand('feed <owner>', "show what an owner's agents have done and tried, newest first")
    .option('--limit <n>', 'at most this many', asCount, 50)
    .run(feed);
}
