import { explain } from './explain.js';
import { type Receipt, receiptId } from './receipt.js';

/** A receipt as lists and exports give it. The two added fields are not part of what was signed. */
export interface ListedReceipt extends Receipt {
  id: string;
  explanation: string;
}

export function listed(chain: string, receipt: Receipt): ListedReceipt {
  return { ...receipt, id: receiptId(chain, receipt.seq), explanation: explain(receipt) };
}
