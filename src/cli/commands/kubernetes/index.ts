import type { Command } from 'commander';

export const KUBERNETES_COMMANDS: ((program: Command) => void)[] = [];
