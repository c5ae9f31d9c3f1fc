// The points of the surface, as src/export/report_cloud.c packed them.

/** Returns a function that reads the next channel, calling store(point, value) for each point. */
function channelReader(bytes, count) {
  let at = 0;
  return (store) => {
    for (let i = 0, value = 0; i < count; i++) {
      let bits = 0;
      for (let shift = 0, more = true; more; shift += 7) {
        more = bytes[at] > 127;
        bits |= (bytes[at++] & 127) << shift;
      }
      value += (bits >>> 1) ^ -(bits & 1);
      store(i, value);
    }
  };
}

/** Three numbers a point in `position`, four in `colour` and `normal`, one in `classId` and `colony`. */
async function loadCloud({ count, cell, step, colourStep, normalSteps, packed }) {
  const read = channelReader(await unpack(packed), count);
  const position = new Float32Array(3 * count);
  const colour = new Uint8ClampedArray(4 * count);
  const normal = new Int8Array(4 * count);
  const classId = new Uint8Array(count);
  const colony = new Float32Array(count);
  for (const axis of [0, 1, 2]) read((i, value) => (position[3 * i + axis] = value * step));
  read((i, value) => (colour[4 * i + 1] = value * colourStep));
  for (const channel of [0, 2]) read((i, value) => (colour[4 * i + channel] = colour[4 * i + 1] + value * colourStep));
  for (const axis of [0, 1, 2]) read((i, value) => (normal[4 * i + axis] = (127 * value) / normalSteps));
  read((i, value) => (classId[i] = value));
  read((i, value) => (colony[i] = value));

  const point = (i) => [position[3 * i], position[3 * i + 1], position[3 * i + 2]];
  const sampled = Math.min(count, 3000);
  const sample = Array.from({ length: sampled }, (_, i) => point(Math.floor((i * count) / sampled)));
  const heights = sample.map(([, , z]) => z);
  const [lowest, highest] = [quantile(heights, 0.005) ?? 0, (quantile(heights, 0.998) ?? 0) + step];
  return { count, cell, position, colour, normal, classId, colony, point, sample, lowest, highest };
}

function colonyPoints(cloud, id) {
  const points = [];
  for (let i = 0; i < cloud.count; i++) if (cloud.colony[i] === id) points.push(cloud.point(i));
  return points;
}

function drawHeightKey(context, width, cloud) {
  const [low, high] = DATA.scaled ? ["0", metres(cloud.highest - cloud.lowest)] : ["low", "high"];
  drawRampKey(context, width - 8, 8, HEIGHT_RAMP, low, high);
}
