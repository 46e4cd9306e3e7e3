import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { type Change, useAction } from '../api/hooks.js';
import { Button } from './controls.js';
import { ErrorNotice } from './states.js';

interface ConfirmProps<Result> {
  title: string;
  verb: string;
  kind?: 'primary' | 'danger';
  /** False while what the change will do is still being found out. */
  ready?: boolean;
  change: Change | (() => Promise<Result>);
  /** As for `useAction`. The dialog stays open if it throws. */
  onDone: (result: Result) => string;
  onClose: () => void;
  /** All that the change will do. */
  children: ComponentChildren;
}

/** Asks before a change. After a failure it can only be closed, so that the person decides again on the present state. */
export function Confirm<Result>(props: ConfirmProps<Result>): VNode {
  const { title, verb, kind = 'primary', ready = true, change, onDone, onClose, children } = props;
  const { send, busy, error } = useAction<Result>();
  const dialog = useRef<HTMLDialogElement>(null);
  const submit = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => {
    dialog.current?.showModal();
    submit.current?.focus();
  }, []);
  const close = (): void => dialog.current?.close();

  return (
    <dialog
      class="confirm"
      ref={dialog}
      aria-label={title}
      onClose={onClose}
      onCancel={(event) => {
        if (busy) event.preventDefault();
      }}
      onKeyDown={(event) => {
        // The key that opened the dialog must not confirm it by being held down.
        if (event.repeat && event.key === 'Enter') event.preventDefault();
      }}
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!ready || error) return;
          send(change, (result) => {
            const message = onDone(result);
            close();
            return message;
          });
        }}
      >
        <h2>{title}</h2>
        <div class="stack">{children}</div>
        <ErrorNotice>{error}</ErrorNotice>
        <div class="row">
          <Button inactive={busy} onPress={close}>
            {error ? 'Close' : 'Cancel'}
          </Button>
          {!error && (
            <button ref={submit} class={kind === 'danger' ? 'primary danger' : kind} aria-disabled={busy || !ready}>
              {verb}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
