import { Argument, type Command, InvalidArgumentError } from 'commander';
import type { ActivityEvent } from '../../../notifications/activity-event.js';
import type { OwnerView } from '../../../servers/admin/endpoints/owner-view.js';
import { InputError } from '../../../core/input-error.js';
import { requireName } from '../../../core/names.js';
import { type Tier, TIERS } from '../../../policy/autonomy.js';
import { callAdmin, listAdmin } from '../../admin-api.js';
import { asCount, remoteCommand, type RemoteOptions, setAction } from '../../options.js';
import { print, show, warn } from '../../output.js';
import { printFeed, printOwner } from './autonomy-output.js';

type ContextOptions = RemoteOptions & { context?: string };

const ownerPath = (owner: string): string => `owners/${requireName(owner)}`;
const overridePath = (owner: string, name: string): string =>
  `${ownerPath(owner)}/overrides/${encodeURIComponent(name)}`;

function asScore(text: string): number {
  if (!/^\d{1,3}(\.\d+)?$/.test(text) || Number(text) > 100)
    throw new InvalidArgumentError('Give a number from 0 to 100.');
  return Number(text);
}

/** Calls an owner endpoint, and prints the updated settings that it returns. */
async function callAndShow(options: RemoteOptions, method: string, path: string, json?: object): Promise<OwnerView> {
  const view = await callAdmin<OwnerView>(options, method, path, json);
  show(options, view, () => {
    printOwner(view);
  });
  return view;
}

async function showOwners(options: RemoteOptions, owner: string | undefined): Promise<void> {
  if (owner !== undefined) {
    await callAndShow(options, 'GET', ownerPath(owner));
    return;
  }
  const owners = await listAdmin<OwnerView>(options, 'owners', 'owners');
  show(options, { owners }, () => {
    if (owners.length === 0) print('The config lists nobody under owners.');
    for (const [index, view] of owners.entries()) {
      if (index > 0) print('');
      printOwner(view);
    }
  });
}

async function setScore(options: RemoteOptions, owner: string, score: number): Promise<void> {
  await callAndShow(options, 'PUT', `${ownerPath(owner)}/score`, { sync_score: score });
}

async function override(options: ContextOptions, owner: string, name: string, tier: Tier): Promise<void> {
  const { context } = options;
  const { classes } = await callAndShow(options, 'PUT', overridePath(owner, name), { tier, context });
  const changed = classes.find((view) => view.class === name.toLowerCase());
  const inForce = context === undefined ? changed : changed?.contexts.find((view) => view.context === context);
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
  show(options, response, () => {
    printFeed(response.feed);
  });
}

export function autonomy(program: Command): void {
  const group = program.command('autonomy').description("see and set what an owner's agents may do without asking");
  const command = (usage: string, description: string): Command => remoteCommand(group, usage, description, 'operator');
  const contextOption = ['--context <name>', 'only for the intents with this context'] as const;

  setAction(command('show [owner]', 'show each class with its tier, and what is locked'), showOwners);
  const scoreCommand = command('set-score <owner>', "as an operator, set an owner's sync_score");
  setAction(scoreCommand.argument('<score>', 'from 0 to 100', asScore), setScore);
  const overrideCommand = command('override <owner> <class>', "set a class's tier; an operator can only tighten it");
  setAction(
    overrideCommand.addArgument(new Argument('<tier>', 'the tier').choices(TIERS)).option(...contextOption),
    override,
  );
  const resetCommand = command('reset <owner> [class]', 'remove your override of a class, or a score that was set');
  setAction(resetCommand.option(...contextOption).option('--score', "go back to the config's sync_score"), reset);
  const feedCommand = command('feed <owner>', "show what an owner's agents have done and tried, newest first");
  setAction(feedCommand.option('--limit <n>', 'at most this many', asCount, 50), feed);
}
