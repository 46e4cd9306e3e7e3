import { verifyChain } from '../../../receipts/verify.js';
import { chainsOf, type Chapter, expectSame } from '../steps.js';

export const receipts: Chapter = {
  title: 'The receipts are read back from disk',
  async play(stage) {
    const { key, head } = stage.gateway.services.committer.chain;
    const [chain] = chainsOf(stage);
    if (!chain) throw new Error('there are no receipts');
    const report = await verifyChain(chain, { publicKey: key, head });
    expectSame("the chain's problem", report.problem, undefined);
    stage.say(
      `  verified   ${report.count} receipts, each linked to the one before and covered by the gateway's signature.`,
    );
  },
};
