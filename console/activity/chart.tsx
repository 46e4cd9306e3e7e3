import type { VNode } from 'preact';
import type { Decision } from '../../src/policy/verdict.js';
import type { ActivityView } from '../../src/servers/admin/endpoints/activity.js';
import { DECISION_NAMES, DECISIONS, formatCount, formatDateTime, formatDuration } from '../components/format.js';

const STEP = 10;
const HEIGHT = 100;

export function Chart({ data, endsNow }: { data: ActivityView; endsNow: boolean }): VNode {
  const { series, bucket_seconds: width } = data;
  const peak = Math.max(...series.map(({ admit, hold, reject }) => admit + hold + reject));
  const totalOf = (decision: Decision): string =>
    formatCount(series.reduce((sum, bucket) => sum + bucket[decision], 0));

  return (
    <figure class="card padded chart">
      <figcaption class="totals">
        {DECISIONS.map((decision) => (
          <p key={decision}>
            <span class={`swatch ${decision}`} />
            {DECISION_NAMES[decision]}
            <b>{totalOf(decision)}</b>
          </p>
        ))}
      </figcaption>
      <svg
        viewBox={`0 0 ${series.length * STEP} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label="Decisions over time"
      >
        {series.map((bucket, index) => {
          let top = HEIGHT;
          return (
            <g key={bucket.at}>
              <title>{`${formatDateTime(bucket.at)}: ${bucket.admit} admitted, ${bucket.hold} held, ${bucket.reject} rejected`}</title>
              <rect class="slot" x={index * STEP + 1} width={STEP - 2} height={HEIGHT} />
              {DECISIONS.filter((decision) => bucket[decision] > 0).map((decision) => {
                // One rejection among thousands of admissions must still show.
                const height = Math.max(1.5, (bucket[decision] / peak) * (HEIGHT - 3));
                top -= height;
                return (
                  <rect key={decision} class={decision} x={index * STEP + 1} y={top} width={STEP - 2} height={height} />
                );
              })}
            </g>
          );
        })}
      </svg>
      <p class="scale muted small">
        <span>{formatDateTime(series[0]?.at ?? data.until)}</span>
        {peak > 0 && (
          <span>
            at most {formatCount(peak)} in {formatDuration(width)}
          </span>
        )}
        <span>{endsNow ? 'now' : formatDateTime(data.until)}</span>
      </p>
    </figure>
  );
}
