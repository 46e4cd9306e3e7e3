import type { Command } from 'commander';
import { autonomy } from './autonomy.js';
import { webConsole } from './console.js';

export const OWNER_COMMANDS: ((program: Command) => void)[] = [autonomy, webConsole];
