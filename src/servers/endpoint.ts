import type { z } from 'zod';
import type { Permit } from '../admission/permit.js';
import type { PathMatch } from '../protocols/path-index.js';
import type { Committer } from '../receipts/committer.js';
import type { RequestSoFar } from '../admission/request.js';
import type { Snapshot } from '../config/snapshot.js';
import { describeProblem, problemsOf } from '../config/yaml-file.js';
import { type Name, parseName } from '../core/names.js';
import { asRefusal, Refusal } from '../core/refusal.js';
import { quoted } from '../core/text.js';
import type { SignedDocument } from '../proof/documents.js';
import type { Signer } from '../proof/keys.js';
import { type JsonObject, readJsonObject } from '../protocols/json-body.js';
import { queryValue } from '../protocols/key-spelling.js';
import type { HttpResponse } from '../http/response.js';

/** A route that the gateway answers itself. It runs only after admission, and refuses by throwing a `Refusal`. */
export interface Endpoint<Parts> {
  methods: readonly string[];
  path: string;
  /** `parts` are those parts of the gateway that the endpoint needs, and no others. */
  handle: (request: EndpointRequest, parts: Parts) => HttpResponse | Promise<HttpResponse>;
}

/** All the parts that some endpoints need between them. */
export type PartsOf<Endpoints> = Endpoints extends readonly Endpoint<infer Parts>[] ? Parts : never;

export function ok(body: unknown, status = 200): HttpResponse {
  return { status, body };
}

const MAX_REASON_LENGTH = 400;
/** Checking a body against a schema costs far more than parsing it, and some endpoints need no proof. */
const MAX_BODY_BYTES = 64 * 1024;

function parsed<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(value, { reportInput: true });
  if (result.success) return result.data;
  const problems = problemsOf(result.error).slice(0, 3).map(describeProblem).join('; ');
  throw new Refusal(
    'bad_request',
    `${problems.slice(0, MAX_REASON_LENGTH)}${problems.length > MAX_REASON_LENGTH ? '…' : '.'}`,
  );
}

/** What an endpoint may know of its request. Each reader refuses bad input with a reason. */
export class EndpointRequest {
  readonly snapshot: Snapshot;
  /** Absent where an open route was called without a proof. */
  readonly signer: Signer | undefined;
  /** The proof's key id, for an endpoint that must tell a person's own key from a browser's. */
  readonly keyId: string | undefined;

  constructor(
    private readonly received: RequestSoFar,
    private readonly parameters: Readonly<Record<string, string>> = {},
  ) {
    this.snapshot = received.snapshot;
    this.signer = received.identity?.signer;
    this.keyId = received.identity?.proof?.keyId;
  }

  /** The proven caller. An unsigned request is refused here even if the config lowers the route's floor to #00000. */
  get actor(): Signer {
    if (!this.signer) throw new Refusal('unsigned', 'This answer depends on who asks. Sign the request.');
    return this.signer;
  }

  parameter(name: string): string {
    return this.parameters[name] ?? '';
  }

  nameParameter(name: string, parse = parseName): Name {
    const parsedName = parse(this.parameter(name));
    if (!parsedName) throw new Refusal('bad_request', `${quoted(this.parameter(name))} is not an actor's name.`);
    return parsedName;
  }

  /** Refuses a query that has any other key. */
  requireOnlyQueryKeys(accepted: readonly string[]): void {
    const unknown = [...this.received.target.query.keys()].find((key) => !accepted.includes(key));
    if (unknown === undefined) return;
    const advice = accepted.length > 0 ? `The keys are ${accepted.toSorted().join(', ')}.` : 'This request takes none.';
    throw new Refusal('bad_request', `The query has the unknown key ${quoted(unknown)}. ${advice}`);
  }

  query<Schema extends z.ZodObject>(schema: Schema): z.output<Schema> {
    const given = Object.keys(schema.shape).map((key) => [key, queryValue(this.received.target.query, key)]);
    return parsed(schema, Object.fromEntries(given));
  }

  /** No body counts as `{}`. */
  body<Schema extends z.ZodObject>(schema: Schema): z.output<Schema> {
    if (!this.received.http.body?.bytes.length) return parsed(schema, {});
    const json = this.json();
    for (const key of Object.keys(schema.shape)) json.field(key);
    return parsed(schema, json.value);
  }

  /** The body as it was signed. The endpoint must validate it. */
  document(): SignedDocument {
    const json = this.json();
    if (json.hasRepeatedKey) throw new Refusal('bad_request', 'The document gives a key twice.');
    return json.value;
  }

  private json(): JsonObject {
    const { body: { bytes } = { bytes: Buffer.alloc(0) }, headers } = this.received.http;
    if (bytes.length > MAX_BODY_BYTES)
      throw new Refusal('too_large', `A body for the gateway itself may have up to ${MAX_BODY_BYTES} bytes.`);
    return readJsonObject(bytes, headers, this.snapshot.config.limits.json_depth);
  }
}

/**
 * Runs an endpoint for an admitted request. Its refusal is not a second decision, so a mistake such as a 400 or a 404
 * gets no receipt. A change that the caller had no right to make does get one, because an auditor must see the attempt.
 */
export async function runEndpoint<Parts extends { committer: Committer }>(
  { entry, parameters }: PathMatch<Endpoint<Parts>>,
  { request, receipt }: Permit,
  parts: Parts,
): Promise<HttpResponse | Refusal> {
  try {
    return await entry.handle(new EndpointRequest(request, parameters), parts);
  } catch (error) {
    const refusal = asRefusal(error);
    if (refusal.status !== 403 || !receipt) return refusal;
    const denied = { step: 'denied', actor: request.identity?.name, code: refusal.code, detail: { receipt } };
    return parts.committer.commit({ receipts: [{ event: 'endpoint', ...denied }] }).then(() => refusal, asRefusal);
  }
}
