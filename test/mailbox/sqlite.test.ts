import { mailboxContract } from './contract.js';

mailboxContract(() => Promise.resolve(undefined));
