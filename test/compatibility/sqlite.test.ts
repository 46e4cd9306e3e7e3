import { describeFixtures } from './checks.js';

describeFixtures('sqlite');
