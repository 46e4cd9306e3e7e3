import { cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { cliIn } from '../cli/support.js';
import { planner } from '../support/actors.js';
import { scratchFolder } from '../support/files.js';
import { messageFrom, PUSH, type Rig } from '../support/rig.js';

export const LOSS = /state was lost, or is an older copy: .+ run: cortexgate accept-loss/;

/** A gateway's state folder, or a path in it. */
export const stateOf = (rig: Rig, ...path: string[]) => join(rig.folder, 'state', ...path);

/** Copies the state folder of a stopped gateway, and returns the copy's path. */
export function copyOfState(rig: Rig) {
  const copy = join(scratchFolder(), 'state');
  cpSync(stateOf(rig), copy, { recursive: true });
  return copy;
}

/** Deletes the entries of the state folder whose names match, and puts those of `copy` in their place, if it is given. */
export function replaceParts(rig: Rig, names: RegExp, copy?: string) {
  const matching = (folder: string) => readdirSync(folder).filter((name) => names.test(name));
  for (const name of matching(stateOf(rig))) rmSync(stateOf(rig, name), { recursive: true });
  if (copy) for (const name of matching(copy)) cpSync(join(copy, name), stateOf(rig, name), { recursive: true });
}

/** A message from the planner under a given proof, so that a test can use one proof twice. */
export const sendWith = (rig: Rig, proof: object) => rig.send('POST', PUSH, proof, messageFrom(planner));

export const acceptLoss = (rig: Rig) => cliIn(rig.folder).json('accept-loss');
