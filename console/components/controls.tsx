import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { useTimeout } from './timeout.js';

const TYPING_PAUSE_MILLISECONDS = 250;

interface FieldProps<T> {
  label: string;
  value: T;
  onChange: (value: T) => void;
}

interface ChoiceProps<T> extends FieldProps<T> {
  options: readonly (readonly [value: T, label: string])[];
}

export function Select<T extends string | number>({ label, value, options, onChange }: ChoiceProps<T>): VNode {
  return (
    <select
      aria-label={label}
      value={value}
      onChange={({ currentTarget }) => {
        onChange(options[currentTarget.selectedIndex]?.[0] ?? value);
      }}
    >
      {options.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function Switch<T extends string>({ label, value, options, onChange }: ChoiceProps<T>): VNode {
  return (
    <div class="segments" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <button
          key={option}
          aria-pressed={option === value}
          onClick={() => {
            onChange(option);
          }}
        >
          {text}
        </button>
      ))}
    </div>
  );
}

export function Checkbox({ label, value, onChange }: FieldProps<boolean>): VNode {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={value}
        onChange={({ currentTarget }) => {
          onChange(currentTarget.checked);
        }}
      />
      {label}
    </label>
  );
}

export function TextInput({ label, value, onChange }: FieldProps<string>): VNode {
  return (
    <input
      type="text"
      aria-label={label}
      placeholder={label}
      maxLength={1000}
      autoComplete="off"
      value={value}
      onInput={({ currentTarget }) => {
        onChange(currentTarget.value);
      }}
    />
  );
}

/** Reports its text once typing pauses. It follows a `value` that changes from outside, as after Back. */
export function Search({ label, value, onChange }: FieldProps<string>): VNode {
  const [typed, setTyped] = useState(value);
  useLayoutEffect(() => {
    setTyped((now) => (now.trim() === value ? now : value));
  }, [value]);
  useTimeout(typed, TYPING_PAUSE_MILLISECONDS, () => {
    if (typed.trim() !== value) onChange(typed.trim());
  });
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      maxLength={128}
      spellcheck={false}
      value={typed}
      onInput={({ currentTarget }) => {
        setTyped(currentTarget.value);
      }}
    />
  );
}

interface ButtonProps {
  kind?: 'primary' | 'danger' | 'quiet';
  /** Ignores clicks. Unlike a disabled button, an inactive one keeps the focus. */
  inactive?: boolean;
  label?: string;
  onPress: () => void;
  children: ComponentChildren;
}

export function Button({ kind, inactive = false, label, onPress, children }: ButtonProps): VNode {
  return (
    <button
      type="button"
      class={kind}
      aria-label={label}
      aria-disabled={inactive}
      onClick={inactive ? undefined : onPress}
    >
      {children}
    </button>
  );
}
