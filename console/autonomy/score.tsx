import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { OwnerView } from '../../src/servers/admin/endpoints/owner-view.js';
import { useAction, useSignedIn } from '../api/hooks.js';
import { Button } from '../components/controls.js';
import { ErrorNotice } from '../components/states.js';

export function Score({ owner: { owner, sync_score: score, agents } }: { owner: OwnerView }): VNode {
  const { me } = useSignedIn();
  const { send, busy, error } = useAction<OwnerView>();
  const [typed, setTyped] = useState<string>();
  const change = (method: 'PUT' | 'DELETE', data?: object): void => {
    send([method, `/owners/${owner}/score`, data], (after) => {
      setTyped(undefined);
      return `${owner} has a sync score of ${after.sync_score}.`;
    });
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
            change('PUT', { sync_score: Number(typed ?? score) });
          }}
        >
          <input
            type="number"
            aria-label="New sync score"
            required
            min={0}
            max={100}
            step="any"
            value={typed ?? score}
            onInput={({ currentTarget }) => {
              setTyped(currentTarget.value);
            }}
          />
          <button>Set score</button>
          <Button
            kind="quiet"
            inactive={busy}
            onPress={() => {
              change('DELETE');
            }}
          >
            Use the config’s
          </Button>
        </form>
      )}
      <ErrorNotice>{error}</ErrorNotice>
    </section>
  );
}
