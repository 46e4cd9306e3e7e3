import { z } from 'zod';
import type { Snapshot } from '../../../config/snapshot.js';
import type { ToolPins } from '../../../evidence/tools/pins.js';
import type { ToolView } from '../../../evidence/tools/view.js';
import { routeName } from '../../../protocols/route.js';
import { ok } from '../../endpoint.js';
import { type AdminEndpoint, pageWithin, plainListQuery } from './admin-endpoint.js';

export interface ToolParts {
  toolPins: ToolPins;
}

/** A page ends early at this many lines, because one difference can be large. */
const MAX_PAGE_LINES = 20_000;

export function pinnedRoutes(snapshot: Snapshot): string[] {
  const all = [snapshot, ...snapshot.services.values()].flatMap(({ routes }) => routes.routes);
  return all.filter(({ pinsTools }) => pinsTools).map(routeName);
}

export const TOOL_ENDPOINTS: AdminEndpoint<ToolParts>[] = [
  {
    methods: ['GET'],
    path: '/admin/tools',
    query: plainListQuery,
    async handle(request, { toolPins }) {
      const withheld = await toolPins.withheld(pinnedRoutes(request.snapshot));
      const { items, next } = pageWithin(withheld, request.query(plainListQuery), ({ hash }) => hash);
      const tools: ToolView[] = [];
      let lines = 0;
      for (const item of items) {
        if (lines > MAX_PAGE_LINES) return ok({ tools, next: tools.at(-1)?.hash });
        const view = await toolPins.view(item);
        if (view) tools.push(view);
        lines += view?.difference.length ?? 0;
      }
      return ok({ tools, next });
    },
  },
  {
    methods: ['POST'],
    path: '/admin/tools/accept',
    async handle(request, { toolPins }) {
      const tool = request.body(z.strictObject({ route: z.string().max(2048), name: z.string(), hash: z.string() }));
      await toolPins.accept(tool, request.actor.name);
      return ok({ ...tool, status: 'accepted' });
    },
  },
];
