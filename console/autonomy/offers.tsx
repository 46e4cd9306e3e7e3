import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { OwnerView } from '../../src/servers/admin/endpoints/owner-view.js';
import type { Tier } from '../../src/policy/autonomy.js';
import { Button } from '../components/controls.js';
import { formatCount } from '../components/format.js';
import { ConfirmSettings, overrideChange, type SettingsChange } from './settings-change.js';

/** Offers an owner to loosen the classes that it always approves. Either answer is an override, and starts the count again. */
export function Offers({ owner }: { owner: OwnerView }): VNode {
  const [pending, setPending] = useState<SettingsChange>();
  const choose = (name: string, tier: Tier) => (): void => {
    setPending(overrideChange(owner, { class: name, by: 'owner' }, tier));
  };
  return (
    <>
      {owner.classes.map(
        ({ class: name, offer }) =>
          offer && (
            <p key={name} class="notice tip">
              <span class="grow">
                You have approved <b>{name}</b> {formatCount(offer.approved)} times and refused none. Let it go ahead,
                and be notified instead?
              </span>
              <span class="row">
                <Button onPress={choose(name, 'act_and_report')}>Stop asking…</Button>
                <Button kind="quiet" onPress={choose(name, 'ask_first')}>
                  Keep asking
                </Button>
              </span>
            </p>
          ),
      )}
      {pending && <ConfirmSettings pending={pending} onClose={setPending.bind(null, undefined)} />}
    </>
  );
}
