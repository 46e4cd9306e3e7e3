import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { OwnerView } from '../../src/servers/admin/endpoints/owner-view.js';
import type { PasskeyView } from '../../src/servers/admin/endpoints/passkeys.js';
import { linkTo } from '../api/address.js';
import { usePoll, useSignedIn } from '../api/hooks.js';
import { whyNoPasskeys } from '../api/passkeys.js';
import { recall, remember } from '../api/storage.js';
import { Offers } from '../autonomy/offers.js';
import { Button } from '../components/controls.js';
import { formatCount } from '../components/format.js';

const MAX_REMEMBERED = 200;

/** What the person should know besides what is waiting. This browser remembers what was dismissed. */
export function Notices(): VNode {
  const { me, inbox } = useSignedIn();
  const key = `dismissed by ${me.name}`;
  const [dismissed, setDismissed] = useState(() => recall(key)?.split(' ') ?? []);
  const dismiss = (...ids: string[]): VNode => (
    <Button
      kind="quiet"
      onPress={() => {
        const all = [...dismissed, ...ids].slice(-MAX_REMEMBERED);
        remember(key, all.join(' '));
        setDismissed(all);
      }}
    >
      Dismiss
    </Button>
  );

  const failures = (inbox?.undelivered ?? [])
    .map((hold) => ({ ...hold, notice: `${hold.id}:${hold.status}` }))
    .filter(({ notice }) => !dismissed.includes(notice));
  const [failure] = failures;
  const owner = usePoll<OwnerView>(me.role === 'owner' ? `/owners/${me.name}` : undefined, 60).data;
  const mayAdd = !dismissed.includes('passkey') && whyNoPasskeys() === undefined;
  const passkeys = usePoll<{ passkeys: PasskeyView[] }>(mayAdd ? '/console/passkeys' : undefined, 0).data?.passkeys;

  return (
    <div class="notices stack">
      {failure && (
        <p class="notice reject" role="alert">
          <span class="grow">
            You approved{' '}
            <a href={linkTo('inbox', { hold: failure.id })}>
              {failure.action} from {failure.actor}
            </a>
            , but it {failure.status === 'released' ? 'has not been delivered yet' : 'did not go through'}.
            {failures.length > 1 && (
              <>
                {' '}
                The same goes for{' '}
                <a href={linkTo('inbox', { status: failures[1]?.status })}>{formatCount(failures.length - 1)} more</a>.
              </>
            )}
          </span>
          {dismiss(...failures.map(({ notice }) => notice))}
        </p>
      )}
      {owner && <Offers owner={owner} />}
      {mayAdd &&
        !failure &&
        !owner?.classes.some(({ offer }) => offer) &&
        passkeys?.every(({ name }) => name !== me.name) && (
          <p class="notice tip">
            <span class="grow">
              <a href="#account">Add a passkey</a> to sign in without a terminal next time, on your phone too.
            </span>
            {dismiss('passkey')}
          </p>
        )}
    </div>
  );
}
