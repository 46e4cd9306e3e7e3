import type { z } from 'zod';
import { bytes, count, duration, section, timeout } from './values.js';

export const limitsSchema = section({
  body: bytes.prefault('1MiB').describe('The largest body that is read.'),
  headers: bytes.prefault('16KiB').describe('The request line and all headers together.'),
  json_depth: count.default(64).describe('How deep a judged JSON body may nest.'),
  headers_timeout: timeout.prefault('10s').describe('For a caller to send its headers.'),
  body_timeout: timeout.prefault('30s').describe('For a caller to send its body.'),
  idle_timeout: timeout.prefault('620s').describe("For an idle connection. Keep it above your load balancer's."),
  upstream_timeout: timeout.prefault('300s').describe("Until the first byte of the agent's answer."),
  drain_timeout: timeout.prefault('20s').describe('For requests under way to finish after SIGTERM.'),
  connections: count.default(10_000).describe('Open connections on the proxy port.'),
  bytes_in_flight: bytes.prefault('64MiB').describe('All request bodies in memory, and as much for stalled transfers.'),
  proofs: count
    .default(4_000_000)
    .describe('Proofs in the replay memory. One actor gets at most half of what is free.'),
  hold_ttl: duration.prefault('72h').describe('How long a hold waits.'),
  hold_wait: timeout.prefault('25s').describe('How long a held MCP or A2A call stays open.'),
  pass_ttl: duration.prefault('15m').describe('How long an approved MCP or A2A call may be made again.'),
  mcp_sessions: count.default(100_000).describe('MCP sessions whose owners are remembered.'),
  mcp_sessions_per_actor: count.default(1000).describe("Beyond this, an actor's longest unused session ends."),
  mcp_session_ttl: duration.prefault('24h').describe('How long an unused MCP session lasts.'),
  mcp_processes: count.default(64).describe('Running servers of routes with a command.'),
  mcp_processes_per_actor: count.default(16).describe("Beyond this, an actor's longest unused server ends."),
  mcp_process_idle: timeout.prefault('10m').describe('How long a server runs with no request and no open stream.'),
  tasks_per_actor: count
    .default(10_000)
    .describe("With own_tasks: beyond this, an actor's longest unused tasks are lost."),
  task_ttl: duration.prefault('30d').describe('With own_tasks: how long the owner of an unused task is remembered.'),
  holds: count.default(100_000).describe('Pending holds of actors with a relation.'),
  holds_per_actor: count.default(1000).describe('Pending holds of one actor.'),
  stranger_holds: count.default(200).describe('Pending holds of all actors without a relation together.'),
  hold_bytes: bytes.prefault('1GiB').describe('All pending holds together. Strangers get at most half.'),
  finished_holds: count.default(10_000).describe('Finished holds whose outcome can still be read.'),
  finished_hold_ttl: duration.prefault('7d').describe('How long the outcome of a hold can be read.'),
  unread_messages: count.default(10_000).describe('Unread messages in one mailbox.'),
  message_bytes: bytes.prefault('1GiB').describe('All messages together, read or not. One sender gets at most half.'),
  message_ttl: duration.prefault('72h').describe('How long a mailbox keeps a message, read or not.'),
  receipt_bytes: bytes.prefault('1GiB').describe('Beyond this, the oldest receipts are deleted.'),
  decision_cache: count.default(50_000).describe('Cached decisions; 0 turns the cache off.'),
});

export type Limits = z.output<typeof limitsSchema>;
