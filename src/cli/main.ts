#!/usr/bin/env node
import { Command } from 'commander';
import { startGateway } from '../app/start-gateway.js';

const program = new Command('cortexgate');
program
  .command('serve')
  .option('--config <file>', 'the config file', './cortexgate.yaml')
  .action(async ({ config }: { config: string }) => {
    const gateway = await startGateway(config);
    process.once('SIGTERM', () => void gateway.stop());
  });
await program.parseAsync();
