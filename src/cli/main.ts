#!/usr/bin/env node
import { codeOf } from '../core/input-error.js';
import { reportFailure } from './failure.js';
import { createProgram } from './program.js';

// A reader such as `head` may close the pipe early.
process.stdout.on('error', (error) => {
  if (codeOf(error) !== 'EPIPE') throw error;
  process.exit();
});

await createProgram().parseAsync().catch(reportFailure);
