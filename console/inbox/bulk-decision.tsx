import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { messageOf } from '../../src/core/input-error.js';
import type { HoldView } from '../../src/holds/views.js';
import type { BulkResult, Verb } from '../../src/servers/admin/endpoints/hold-decisions.js';
import { useSignedIn } from '../api/hooks.js';
import { Confirm } from '../components/confirm.js';
import { TextInput } from '../components/controls.js';
import { formatCount, pluralize } from '../components/format.js';
import { HoldGist } from './hold-list.js';

/** Small enough for one request to finish well within its time limit. */
const BATCH_SIZE = 50;

export interface BulkChoice {
  verb: Verb;
  /** As they were when the person chose them. */
  holds: readonly HoldView[];
}

/** Throws where some holds were left alone, so that the dialog stays open to say so. */
function outcomeOf(verb: Verb, results: readonly BulkResult[]): string {
  const left = results.filter(({ code }) => code);
  const waiting = results.filter(({ status }) => status === 'held').length;
  const done = `${verb === 'approve' ? 'Approved' : 'Rejected'} ${pluralize(results.length - left.length, 'request')}.`;
  const summary = waiting > 0 ? `${done} Still waiting for more: ${formatCount(waiting)}.` : done;
  if (left.length === 0) return summary;
  const reasons = [...new Set(left.map(({ reason }) => reason))].slice(0, 3);
  throw new Error(`${summary} Left alone: ${formatCount(left.length)}. ${reasons.join(' ')}`);
}

/** Decides exactly the holds that it lists, each at the version that was shown. */
export function BulkDecision({
  verb,
  holds,
  onDecided,
  onClose,
}: BulkChoice & Record<'onDecided' | 'onClose', () => void>): VNode {
  const { connection } = useSignedIn();
  const [note, setNote] = useState('');
  const [done, setDone] = useState<number>();
  const label = verb === 'approve' ? 'Approve' : 'Reject';

  const decide = async (): Promise<BulkResult[]> => {
    const results: BulkResult[] = [];
    const oldestFirst = holds
      .map(({ id, version }) => ({ id, version }))
      .sort((one, other) => (one.id < other.id ? -1 : 1));
    try {
      for (let start = 0; start < holds.length; start += BATCH_SIZE) {
        setDone(start);
        const body = { holds: oldestFirst.slice(start, start + BATCH_SIZE), note: note.trim() || undefined };
        results.push(...(await connection.call<{ results: BulkResult[] }>('POST', `/holds/${verb}`, body)).results);
      }
    } catch (error) {
      throw new Error(`It stopped after ${results.length} of ${holds.length}. ${messageOf(error)}`, { cause: error });
    } finally {
      setDone(undefined);
      onDecided();
    }
    return results;
  };

  return (
    <Confirm
      title={`${label} ${holds.length === 1 ? 'this request' : `these ${formatCount(holds.length)} requests`}?`}
      verb={done === undefined ? label : `${done} of ${holds.length}…`}
      kind={verb === 'approve' ? 'primary' : 'danger'}
      change={decide}
      onDone={(results) => outcomeOf(verb, results)}
      onClose={onClose}
    >
      <p>
        {verb === 'approve' ? 'Each goes ahead once, unless it still needs more.' : 'None of this will be delivered.'}{' '}
        Whatever has arrived or changed since you chose is left alone.
      </p>
      <ol class="chosen" tabIndex={0} aria-label="Requests">
        {holds.map((hold) => (
          <li key={hold.id}>
            <p>
              <b>{hold.action}</b> from {hold.actor}
            </p>
            <HoldGist hold={hold} />
          </li>
        ))}
      </ol>
      <div class="row">
        <TextInput label="Note for the sender (optional)" value={note} onChange={setNote} />
      </div>
    </Confirm>
  );
}
