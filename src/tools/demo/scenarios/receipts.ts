import { verifyChain } from '../../../receipts/verify.js';
import { chainsOf, expectSame, type Scenario } from '../steps.js';

export const receipts: Scenario = {
  title: 'The receipts are read back from disk',
  async run(demo) {
    const { key, head } = demo.gateway.services.committer.chain;
    const [chain] = chainsOf(demo);
    if (!chain) throw new Error('there are no receipts');
    const report = await verifyChain(chain, { publicKey: key, head });
    expectSame("the chain's problem", report.problem, undefined);
    demo.print(
      `  verified   ${report.count} receipts, each linked to the one before and covered by the gateway's signature.`,
    );
  },
};
