import type { Command } from 'commander';
import { inject } from './inject.js';
import { injector } from './injector.js';

export const KUBERNETES_COMMANDS: ((program: Command) => void)[] = [inject, injector];
