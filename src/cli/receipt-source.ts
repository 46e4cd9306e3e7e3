import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { causeOf, codeOf, InputError } from '../core/input-error.js';
import { readKeyFile } from '../proof/key-file.js';
import type { PublicKey } from '../proof/keys.js';
import { FolderRanges } from '../receipts/folder-ranges.js';
import { chainsInArchive, chainsInFolder, type ChainSource, receiptsFolder } from '../receipts/segments.js';
import type { ReceiptRanges } from '../store/archive.js';
import { gatewayKeyFile } from '../store/state-folder.js';
import { configKeys, overridesFrom } from './load-config.js';

export interface SourceOptions {
  config: string;
  state?: string;
}

export interface ReceiptSource {
  /** The folder or database, for messages. */
  location: string;
  /** Lists the chains afresh on each call. */
  chains(): Promise<ChainSource[]>;
  ranges: ReceiptRanges;
  /** Throws if the folder is not there, which must not pass for one without receipts. */
  requireExisting(): void;
  /** The gateway's public key, if the receipts are in a state folder and this user can read its key file. */
  gatewayKey(): PublicKey | undefined;
}

function readableKey(file: string): PublicKey | undefined {
  try {
    accessSync(file, constants.R_OK);
  } catch {
    return undefined;
  }
  return readKeyFile(file).key;
}

/** Opens the receipts in the state folder or the shared store. Takes no lock, so a gateway may be running. */
export async function withReceipts<Result>(
  { config, state }: SourceOptions,
  use: (source: ReceiptSource) => Promise<Result>,
): Promise<Result> {
  const given = overridesFrom({ state }).state;
  // A pod names its state folder in the environment, and its config may still name a shared store.
  if (given !== undefined && (state !== undefined || !existsSync(config))) return inFolder(given, use);
  const keys = configKeys(config);
  const store = keys.get('store');
  if (store === undefined) return inFolder(resolve(dirname(config), keys.get('state')), use);
  const { withArchive } = await import('../store/postgres/open.js');
  return withArchive(store, (archive, location) =>
    use({
      location,
      chains: () => chainsInArchive(archive),
      ranges: archive,
      requireExisting: () => undefined,
      gatewayKey: () => undefined,
    }),
  );
}

async function inFolder<Result>(stateFolder: string, use: (source: ReceiptSource) => Promise<Result>): Promise<Result> {
  const location = receiptsFolder(stateFolder);
  try {
    return await use({
      location,
      chains: () => Promise.resolve(chainsInFolder(location)),
      ranges: new FolderRanges(location),
      requireExisting() {
        if (statSync(location, { throwIfNoEntry: false })) return;
        throw new InputError(`${location} is not there. Name the state folder of a gateway that has run, with --state`);
      },
      gatewayKey: () => readableKey(gatewayKeyFile(stateFolder)),
    });
  } catch (error) {
    throw codeOf(error) === undefined ? error : new InputError(`cannot read ${location}: ${causeOf(error)}`);
  }
}
