import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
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

export function Check({ label, value, onChange }: FieldProps<boolean>): VNode {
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

export function Line({ label, value, onChange }: FieldProps<string>): VNode {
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

/** Reports its text once typing pauses. */
export function Search({ label, value, onChange }: FieldProps<string>): VNode {
  const [typed, setTyped] = useState(value);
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
  /** Unlike a disabled button, one that is off keeps the focus. */
  off?: boolean;
  label?: string;
  onPress: () => void;
  children: ComponentChildren;
}

export function Button({ kind, off = false, label, onPress, children }: ButtonProps): VNode {
  return (
    <button type="button" class={kind} aria-label={label} aria-disabled={off} onClick={off ? undefined : onPress}>
      {children}
    </button>
  );
}
