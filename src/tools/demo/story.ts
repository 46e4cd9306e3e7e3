import { admitted } from './chapters/admitted.js';
import { attested } from './chapters/attested.js';
import { consent } from './chapters/consent.js';
import { draft, meeting, payment } from './chapters/errands.js';
import { forged } from './chapters/forged.js';
import { receipts } from './chapters/receipts.js';
import { replayed } from './chapters/replayed.js';
import { stranger } from './chapters/stranger.js';
import type { Stage } from './stage.js';
import type { Chapter } from './steps.js';

const CHAPTERS: Chapter[] = [
  admitted,
  attested,
  forged,
  replayed,
  stranger,
  consent,
  meeting,
  draft,
  payment,
  receipts,
];

/** Throws at the first step that comes out differently. */
export async function playStory(stage: Stage): Promise<void> {
  stage.say(`A gateway at ${stage.gateway.url} guards ${stage.keys.worker.name}, an agent at ${stage.agent.url}.`);
  for (const [index, chapter] of CHAPTERS.entries()) {
    stage.say('', `${index + 1}. ${chapter.title}`);
    await chapter.play(stage);
  }
}
