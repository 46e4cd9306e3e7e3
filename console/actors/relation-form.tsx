import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ActorDetail } from '../../src/servers/admin/endpoints/actors.js';
import type { RelationView } from '../../src/servers/admin/endpoints/relations.js';
import { useSignedIn } from '../api/hooks.js';
import { Confirm } from '../components/confirm.js';
import { Button, Checkbox, Select } from '../components/controls.js';
import { formatDateTime, formatList, formatRelative, pluralize } from '../components/format.js';

const DURATIONS: [string, string][] = [
  ['3600', 'For 1 hour'],
  ['86400', 'For 1 day'],
  ['604800', 'For 1 week'],
  ['2592000', 'For 30 days'],
  ['never', 'Until it is ended'],
];

/** An edit, with the actor as it was when the edit began. */
interface Draft {
  seen: ActorDetail;
  intents: readonly string[];
  /** Seconds from now, `never`, or `keep` for the end that the relation has. */
  end: string;
}

const describe = (intents: readonly string[]): string => (intents.includes('*') ? 'every action' : formatList(intents));

function editable({ relations }: ActorDetail): RelationView | undefined {
  return relations.find(({ source }) => source === 'config' || source === 'admin');
}

function activeRelation(actor: ActorDetail): RelationView | undefined {
  return editable(actor)?.status === 'active' ? editable(actor) : undefined;
}

function draftOf(seen: ActorDetail): Draft {
  const active = activeRelation(seen);
  const end = active?.expires ? 'keep' : 'never';
  return { seen, intents: editable(seen)?.intents ?? [], end: active ? end : '86400' };
}

function endOf({ seen, end }: Draft): string | undefined {
  if (end === 'keep') return activeRelation(seen)?.expires;
  return end === 'never' ? undefined : new Date(Date.now() + Number(end) * 1000).toISOString();
}

function Save({ draft, onSaved, onClose }: { draft: Draft } & Record<'onSaved' | 'onClose', () => void>): VNode {
  const { seen, intents } = draft;
  const { agent, version, waiting_holds: waiting } = seen;
  const [before, expires] = [activeRelation(seen), endOf(draft)];
  const lost = intents.includes('*') ? [] : (before?.intents ?? []).filter((action) => !intents.includes(action));
  const until = (end: string | undefined): string => (end ? `until ${formatDateTime(end)}` : 'with no end');
  return (
    <Confirm
      title={`${before ? 'Change the relation of' : 'Grant a relation to'} ${agent}?`}
      verb="Apply"
      change={['PUT', `/relations/${agent}`, { intents, expires, version }]}
      onDone={() => {
        onSaved();
        return before ? `Changed the relation of ${agent}.` : `Granted ${agent} a relation.`;
      }}
      onClose={onClose}
    >
      <ul class="effects">
        <li>
          It covers {describe(intents)}, {until(expires)}.
        </li>
        {lost.length > 0 && <li>It no longer covers {describe(lost)}.</li>}
        {before && before.expires !== expires && <li>So far it ran {until(before.expires)}.</li>}
        {before?.source === 'config' && <li>It replaces the config’s relation, until that entry is edited.</li>}
        {waiting > 0 && (
          <li>Of its {pluralize(waiting, 'waiting request')}, those that need only this go ahead at once.</li>
        )}
      </ul>
    </Confirm>
  );
}

function End({ seen: { agent, version, relations }, onClose }: { seen: ActorDetail; onClose: () => void }): VNode {
  return (
    <Confirm
      title={`End every relation of ${agent}?`}
      verb="End"
      kind="danger"
      change={['DELETE', `/relations/${agent}`, { version }]}
      onDone={() => `Ended every relation of ${agent}.`}
      onClose={onClose}
    >
      <ul class="effects">
        {relations.map(
          ({ status, intents }) => status === 'active' && <li>The relation for {describe(intents)} ends.</li>,
        )}
        <li>That includes those from the config, from approvals for a while and from signed documents.</li>
        <li>Its requests that need a relation are held from now on, and its open streams that need one are closed.</li>
      </ul>
    </Confirm>
  );
}

export function RelationForm({ actor }: { actor: ActorDetail }): VNode {
  const { me } = useSignedIn();
  const [edited, setEdited] = useState<Draft>();
  const [dialog, setDialog] = useState<{ saving?: Draft; ending?: ActorDetail }>({});
  const draft = edited ?? draftOf(actor);
  const { seen, intents, end } = draft;
  const isStale = seen.version !== actor.version;
  const { expires } = activeRelation(seen) ?? {};
  const ends: [string, string][] = expires
    ? [['keep', `Keep its end, ${formatRelative(expires)}`], ...DURATIONS]
    : DURATIONS;
  const choices = intents.includes('*')
    ? ['*']
    : ['*', ...new Set([...me.actions.map(({ action }) => action), ...intents])];
  const [discard, close] = [setEdited.bind(null, undefined), setDialog.bind(null, {})];

  return (
    <>
      <fieldset>
        <legend>Actions to cover</legend>
        {choices.map((action) => (
          <Checkbox
            key={action}
            label={action === '*' ? 'Every action' : action}
            value={intents.includes(action)}
            onChange={(wanted) => {
              setEdited({
                ...draft,
                intents: wanted ? [...intents, action] : intents.filter((other) => other !== action),
              });
            }}
          />
        ))}
      </fieldset>
      {isStale && (
        <p class="notice hold" role="alert">
          Someone has changed these relations while you were editing.
          <Button onPress={discard}>Start again</Button>
        </p>
      )}
      <div class="row">
        <Select
          label="How long"
          value={end}
          options={ends}
          onChange={(chosen) => {
            setEdited({ ...draft, end: chosen });
          }}
        />
        <Button
          kind="primary"
          inactive={isStale || intents.length === 0}
          onPress={setDialog.bind(null, { saving: draft })}
        >
          {activeRelation(seen) ? 'Change relation…' : 'Grant relation…'}
        </Button>
        {actor.relations.some(({ status }) => status === 'active') && (
          <Button kind="danger" onPress={setDialog.bind(null, { ending: actor })}>
            End relations…
          </Button>
        )}
      </div>
      {dialog.saving && <Save draft={dialog.saving} onSaved={discard} onClose={close} />}
      {dialog.ending && <End seen={dialog.ending} onClose={close} />}
    </>
  );
}
