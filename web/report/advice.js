// How to film better, from what this dive shows.

/** Medians over the swim: the pitch in degrees down, and the speed in camera heights a second. */
function swimHabits(top) {
  const heightAbove = ([, x, y, z]) => (top.pointAt(x, y) < 0 ? [] : z - top.cloud.point(top.pointAt(x, y))[2]);
  const speeds = DATA.stretches.flatMap(({ poses }) =>
    poses.slice(5).map((pose, i) => distance(pose.slice(1, 4), poses[i].slice(1, 4)) / (pose[0] - poses[i][0])));
  const altitude = quantile(POSES.flatMap(heightAbove), 0.5);
  return {
    pitch: quantile(POSES.map((pose) => (Math.asin(clamp(-pose[6], -1, 1)) * 180) / Math.PI), 0.5),
    speed: !STILLS && altitude > 0 ? quantile(speeds, 0.5) / altitude : null,
    altitude: DATA.scaled ? altitude : null,
    cameBack: [1, -1].every((way) => POSES.filter((pose) => way * pose[4] > 0.2).length > 0.15 * POSES.length),
  };
}

function filmingAdvice(colonies, top) {
  const { pitch, speed, altitude, cameBack } = swimHabits(top);
  const seen = quantile(colonies.map((colony) => colony.seen_percent).filter((share) => share != null), 0.5);
  const breaks = DATA.stretches.slice(1, -1).some((stretch) => stretch.state === "lost" && stretch.frames > 2) || framesThatAre("apart") > 0;
  const advice = [
    breaks && "Keep reef in the picture all the time. Turn slowly, with the camera pointing down, and after looking away go back over the last two metres.",
    (!DATA.scaled || SUMMARY.scale?.source === "altitude") && "Lay a tape, swim from one end to the other, and give its length with `--length` and `--ends`.",
    speed > 0.45 && `Swim more slowly. ${DATA.scaled ? `This was ${fixed(speed * altitude, 2)} m/s; aim at ${fixed(0.25 * altitude, 1)}.` : "Take four seconds to pass over as much reef as the camera is high."}`,
    altitude > 2.5 && `Swim closer. The camera was ${fixed(altitude, 1)} m above the reef; from 1 to 2 m, small colonies show and the water hides less.`,
    pitch < 20 && `Tilt the camera down to about 45°. At ${fixed(pitch)}°, much of the picture is water and far reef.`,
    pitch > 75 && "Tilt the camera forward to about 45°, so that it sees the colonies' sides, and which way is up.",
    !cameBack && pitch <= 75 && seen != null && seen < 80 &&
      `Swim back along the same line, in the same recording. The typical colony showed ${percent(seen)} of its surface, and the way back sees its far side.`,
    !STILLS && SUMMARY.up?.source === "swim" && "Map the camera's own files. A GoPro records gravity in them, which editing and converting throw away.",
  ].filter(Boolean);
  return advice.length ? advice : ["Nothing in this footage calls for a change. To compare surveys, swim the same line at the same height."];
}
