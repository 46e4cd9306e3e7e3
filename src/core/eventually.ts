/**
 * A value that is usually at hand, and a promise only where something must be fetched. A function that gives one may
 * throw as well as reject. The usual decision is made of these, and so runs from proof to verdict without a pause.
 */
export type Eventually<T> = T | Promise<T>;

export function andThen<T, U>(value: Eventually<T>, next: (value: T) => Eventually<U>): Eventually<U> {
  return value instanceof Promise ? value.then(next) : next(value);
}
