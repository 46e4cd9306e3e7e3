import type { TrafficRecorder } from '../../../traffic/recorder.js';
import { ok } from '../../endpoint.js';
import type { AdminEndpoint } from './admin-endpoint.js';

export const TRAFFIC_ENDPOINT: AdminEndpoint<{ traffic: TrafficRecorder }> = {
  methods: ['GET'],
  path: '/admin/traffic',
  handle: async (_request, { traffic }) => ok(await traffic.read()),
};
