// Draws latency against offered load as an SVG. The image has its own background, so it is legible on any page.
import type { Curve } from './figures.js';
import type { ScenarioName } from './scenarios.js';

const [WIDTH, HEIGHT] = [920, 480];
const PLOT = { top: 84, width: 370, height: 270, lefts: { p50: 70, p99: 520 } };

/** Each line's colour in the light and dark themes, and a dash pattern that identifies it without colour. */
const LINES: Partial<Record<ScenarioName, [light: string, dark: string, dashes: string]>> = {
  default: ['#0b5fd0', '#58a6ff', 'none'],
  'nginx-auth': ['#c2500a', '#f5964a', 'none'],
  'traefik-auth': ['#8a3fc7', '#c99bf5', '9 3'],
  'http-proxy': ['#0c7d6c', '#4fd1bb', '5 4'],
  nginx: ['#7d6b00', '#d9c34a', '5 4'],
  direct: ['#66707a', '#9aa4af', '2 3'],
};

function styles(): string {
  const colours = (theme: 0 | 1): string =>
    Object.entries(LINES)
      .map(([name, line]) => `.${name}{color:${line[theme]}}`)
      .join('');
  return `
    svg{--background:#fff;--text:#1f2328;--grid:#dde1e6}${colours(0)}
    @media (prefers-color-scheme:dark){svg{--background:#0d1117;--text:#e6edf3;--grid:#30363d}${colours(1)}}
    text{font:13px system-ui,sans-serif;fill:var(--text)}.heading{font-weight:600;font-size:15px}
    rect{fill:var(--background)}.grid{stroke:var(--grid)}
    polyline{fill:none;stroke:currentColor;stroke-width:1.8}.default polyline{stroke-width:3.2}
    circle{fill:currentColor;stroke:currentColor;stroke-width:1.5}.limited{fill:var(--background)}`;
}

interface Scale {
  ticks: number[];
  /** Maps an amount to a position from 0 to 1. */
  place(amount: number): number;
}

/** Makes a logarithmic scale from the round number below the amounts to the one above them. */
function scaleOf(amounts: number[]): Scale {
  const steps = Array.from({ length: 14 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** (power - 3))).flat();
  const low = steps.findLast((step) => step < Math.min(...amounts)) ?? 1e-3;
  const high = steps.find((step) => step > Math.max(...amounts)) ?? 1e11;
  const ticks = steps.filter((step) => step >= low && step <= high);
  return { ticks, place: (amount) => Math.log(amount / low) / Math.log(high / low) };
}

const text = (x: number, y: number, label: string, attributes = ''): string =>
  `<text x="${x}" y="${y}" ${attributes}>${label}</text>`;
const tickLabel = (amount: number): string => (amount >= 1000 ? `${amount / 1000}k` : String(+amount.toPrecision(1)));
const line = (name: ScenarioName, points: string): string =>
  `<polyline points="${points}" stroke-dasharray="${LINES[name]?.[2] ?? 'none'}"/>`;

function panel(percentile: 'p50' | 'p99', curves: readonly Curve[], xScale: Scale, yScale: Scale): string[] {
  const { top, width, height } = PLOT;
  const [left, bottom] = [PLOT.lefts[percentile], top + height];
  const x = (offered: number): number => Math.round(left + xScale.place(offered) * width);
  const y = (milliseconds: number): number => Math.round(bottom - yScale.place(milliseconds) * height);
  return [
    text(left, top - 14, `${percentile}, in milliseconds`, 'class="heading"'),
    text(left + width / 2, bottom + 40, 'offered requests a second', 'text-anchor="middle"'),
    ...xScale.ticks.flatMap((tick) => [
      `<path class="grid" d="M${x(tick)} ${top}v${height}"/>`,
      text(x(tick), bottom + 19, tickLabel(tick), 'text-anchor="middle"'),
    ]),
    ...yScale.ticks.flatMap((tick) => [
      `<path class="grid" d="M${left} ${y(tick)}h${width}"/>`,
      text(left - 8, y(tick) + 4, tickLabel(tick), 'text-anchor="end"'),
    ]),
    ...curves.map(({ name, points }) => {
      const places = points.map((point) => ({ ...point, cx: x(point.offered), cy: y(point[percentile] / 1000) }));
      const dots = places.map(
        ({ cx, cy, generatorLimited }) =>
          `<circle cx="${cx}" cy="${cy}" r="3"${generatorLimited ? ' class="limited"' : ''}/>`,
      );
      return `<g class="${name}">${line(name, places.map(({ cx, cy }) => `${cx},${cy}`).join(' '))}${dots.join('')}</g>`;
    }),
  ];
}

function legend(curves: readonly Curve[]): string[] {
  const place = (index: number): [number, number] => [70 + (index % 4) * 210, HEIGHT - 52 + Math.floor(index / 4) * 24];
  const entries = curves.map(({ name, title }, index) => {
    const [x, y] = place(index);
    return `<g class="${name}">${line(name, `${x},${y} ${x + 30},${y}`)}</g>${text(x + 38, y + 4, title)}`;
  });
  if (!curves.some(({ points }) => points.some(({ generatorLimited }) => generatorLimited))) return entries;
  const [x, y] = place(curves.length);
  const hollow = `<g class="direct"><circle class="limited" cx="${x + 15}" cy="${y}" r="3"/></g>`;
  return [...entries, hollow + text(x + 38, y + 4, 'the generator fell behind')];
}

export function drawChart(curves: readonly Curve[]): string {
  const points = curves.flatMap((curve) => curve.points);
  const xScale = scaleOf(points.map(({ offered }) => offered));
  const yScale = scaleOf(points.flatMap(({ p50, p99 }) => [p50 / 1000, p99 / 1000]));
  const order = Object.keys(LINES);
  const listed = curves.toSorted((one, other) => order.indexOf(one.name) - order.indexOf(other.name));
  const title = 'End-to-end latency against offered load';
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${HEIGHT}" viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img">`,
    `<title>${title}</title><style>${styles()}</style><rect width="${WIDTH}" height="${HEIGHT}" rx="8"/>`,
    text(70, 34, `${title}. Lower and further right is better; both scales are logarithmic.`),
    ...panel('p50', listed.toReversed(), xScale, yScale),
    ...panel('p99', listed.toReversed(), xScale, yScale),
    ...legend(listed),
    '</svg>\n',
  ].join('\n');
}
