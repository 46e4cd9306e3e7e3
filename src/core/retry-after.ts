/** The time that a `Retry-After` header names, in seconds from `now` or as a date. Undefined if it is neither. */
export function retryTime(header: string | string[] | undefined, now: number): number | undefined {
  const value = [header].flat()[0]?.trim() ?? '';
  if (/^\d+$/.test(value)) return now + Number(value) * 1000;
  // Every form of an HTTP date starts with the day's name and is in GMT, though the oldest does not say so.
  const time = /^[A-Z][a-z]{2}/.test(value) ? Date.parse(value.replace(/(?: GMT)?$/, ' GMT')) : NaN;
  return Number.isNaN(time) ? undefined : time;
}
