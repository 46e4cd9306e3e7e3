const EXIT = {
  done: 0,
  failed: 1,
  usage: 2,
  held: 3,
  rejected: 4,
  agentFailed: 5,
  unverified: 6,
  policyMismatch: 7,
} as const;

export const EXIT_HELP = `
Exit codes:
  0  done, admitted or delivered    4  rejected, or a hold expired
  1  bad input, or no answer        5  admitted, but the agent did not take it
  2  wrong usage                    6  the receipts do not verify
  3  held: not delivered yet        7  a policy test missed, or a replay differs`;

/** Sets the exit code without ending the process, so that pending output is still written. */
export function exitWith(outcome: keyof typeof EXIT): void {
  process.exitCode = EXIT[outcome];
}
