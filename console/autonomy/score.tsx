import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { OwnerView } from '../../src/servers/admin/endpoints/owner-view.js';
import { useSignedIn } from '../api/hooks.js';
import { Button } from '../components/controls.js';
import { ConfirmSettings, type SettingsChange } from './settings-change.js';

export function Score({ owner: view }: { owner: OwnerView }): VNode {
  const { owner, sync_score: score, agents } = view;
  const { me } = useSignedIn();
  /** With the settings as they were when the typing began. */
  const [typed, setTyped] = useState<{ text: string; seen: OwnerView }>();
  const [pending, setPending] = useState<SettingsChange>();
  const change = (wanted?: number): void => {
    const seen = wanted === undefined ? view : (typed?.seen ?? view);
    const after = { score: wanted ?? view.config_score, overrides: seen.overrides };
    setPending({
      title: `Change the score of ${owner} from ${seen.sync_score} to ${after.score}?`,
      owner: seen,
      after,
      change: [
        wanted === undefined ? 'DELETE' : 'PUT',
        `/owners/${owner}/score`,
        { sync_score: wanted, version: seen.version },
      ],
      done: ({ sync_score: now }) => `${owner} has a sync score of ${now}.`,
    });
  };
  const onClose = (): void => {
    setPending(undefined);
    setTyped(undefined);
  };

  return (
    <section class="card padded" aria-label="Sync score">
      <div class="row">
        <h2 class="grow">Sync score</h2>
        <p class="score">
          <b>{score}</b> / 100
        </p>
      </div>
      <progress value={score} max={100} aria-label="Sync score" />
      <p class="muted">
        {agents.length > 0 ? `These tiers apply to ${agents.join(', ')}.` : 'No actor in the config names this owner.'}
        {me.role === 'owner' && ' An operator sets the score, and your overrides beat it.'}
      </p>
      {me.role === 'operator' && (
        <form
          class="row"
          onSubmit={(event) => {
            event.preventDefault();
            change(Number(typed?.text ?? score));
          }}
        >
          <input
            type="number"
            aria-label="New sync score"
            required
            min={0}
            max={100}
            step="any"
            value={typed?.text ?? score}
            onInput={({ currentTarget }) => {
              setTyped({ text: currentTarget.value, seen: typed?.seen ?? view });
            }}
          />
          <button>Set score</button>
          <Button
            kind="quiet"
            onPress={() => {
              change();
            }}
          >
            Use the config’s
          </Button>
        </form>
      )}
      {pending && <ConfirmSettings pending={pending} onClose={onClose} />}
    </section>
  );
}
