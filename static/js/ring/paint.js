// Paints one frame of the ring: a band of fine strands around a soft core.

const STRANDS = 22;
const POINTS = 90;
const RADIUS = 0.66; // the canvas reaches from -1 to 1
const TURN = 2 * Math.PI;

function strand(pen, place, { time, swell, sweep }) {
  const along = place / STRANDS;
  pen.beginPath();
  for (let point = 0; point < POINTS; point++) {
    const angle = (TURN * point) / POINTS;
    const twist =
      0.6 * Math.sin(3 * angle + time + 3.2 * along) +
      0.4 * Math.sin(2 * angle - 0.7 * time + 5 * along) +
      0.5 * swell * Math.sin(5 * angle + 1.9 * time - 2 * along);
    const bulge = sweep * (0.5 + 0.5 * Math.cos(angle - 2.2 * time)) ** 6; // travels round while it thinks
    const radius = RADIUS + 0.04 * swell + twist * (0.05 + 0.11 * swell) + bulge * (along - 0.4) * 0.3;
    pen.lineTo(radius * Math.cos(angle), radius * Math.sin(angle));
  }
  pen.closePath();
  pen.stroke();
}

export function paint(canvas, look, isDark) {
  const { time, hue, chroma, swell, tintHue, tintStrength } = look;
  const colour = (hue, alpha) => `oklch(${isDark ? 0.74 : 0.62} ${chroma.toFixed(3)} ${hue.toFixed(1)} / ${alpha})`;
  const pen = canvas.getContext("2d");
  const half = canvas.width / 2;
  pen.setTransform(half, 0, 0, half, half, half);
  pen.clearRect(-1, -1, 2, 2);

  const glow = pen.createRadialGradient(0, 0, 0, 0, 0, 1);
  const strength = (isDark ? 0.2 : 0.13) + 0.14 * swell;
  const stops = { 0: 0.15, 0.4: 0.3, 0.66: 1, 0.8: 0.35, 0.9: 0.08, 1: 0 };
  for (const [at, share] of Object.entries(stops)) glow.addColorStop(at, colour(hue, (strength * share).toFixed(3)));
  pen.fillStyle = glow;
  pen.fillRect(-1, -1, 2, 2);

  const [x, y] = [RADIUS * Math.cos(time / 4), RADIUS * Math.sin(time / 4)];
  const sheen = pen.createLinearGradient(-x, -y, x, y);
  sheen.addColorStop(0, colour(hue - 45, 0.55));
  sheen.addColorStop(0.5 - tintStrength / 2, colour(hue, 0.55));
  sheen.addColorStop(1 - tintStrength, colour(tintHue, 0.55));
  pen.strokeStyle = sheen;
  pen.lineWidth = 0.011;
  for (let place = 0; place < STRANDS; place++) strand(pen, place, look);
}
