import { getHeapStatistics } from 'node:v8';

const HEAP_FLAG = /--max[-_]old[-_]space[-_]size=([1-9]\d*)/g;
/** The rest is for new objects, for work that has already begun, and for garbage. */
const USABLE_SHARE = 0.75;

/**
 * V8 reports one limit for long-lived and new objects together. The part for new objects is small beside a default heap,
 * but it does not shrink with `--max-old-space-size`, and can then be the larger one.
 */
export function heapLimitBytes(): number {
  const flags = [process.env.NODE_OPTIONS, ...process.execArgv].join(' ');
  const flaggedMiB = Number([...flags.matchAll(HEAP_FLAG)].at(-1)?.[1] ?? Infinity);
  return Math.min(flaggedMiB * 2 ** 20, getHeapStatistics().heap_size_limit);
}

/** How much more the heap can safely take. Past its limit V8 ends the process, and no code can catch that. */
export function freeHeapBytes(): number {
  return heapLimitBytes() * USABLE_SHARE - getHeapStatistics().used_heap_size;
}
