import type { Command } from 'commander';

export const OWNER_COMMANDS: ((program: Command) => void)[] = [];
