// The 3D view. WebGL draws the reef, and a plain canvas over it the lines and text.

const GLIDE_MS = 350;

class SceneView {
  constructor(card, reader, cloud, top, mosaic) {
    Object.assign(this, { reader, cloud, top, colouring: "colour", showsPath: true, showsShape: true, shape: null });
    this.camera = new OrbitCamera();
    this.reef = html("canvas");
    this.overlay = html("canvas", { role: "img", "aria-label": "The reef in 3D" });
    this.printed = html("div", { class: "printed" });
    this.redraw = oncePerFrame(() => this.draw());
    const gl = this.reef.getContext("webgl2", { antialias: false, alpha: false, preserveDrawingBuffer: true });
    if (!gl) {
      fill(card, html("h3", {}, "In 3D"), muted("This browser has no WebGL 2, which the 3D view needs. The maps below work without it."));
      return;
    }
    this.renderer = new SplatRenderer(gl, cloud, mosaic);
    this.reef.addEventListener("webglcontextlost", (event) => event.preventDefault());
    this.reef.addEventListener("webglcontextrestored", () => this.change({ renderer: new SplatRenderer(gl, cloud, mosaic) }));
    fill(card, this.tools(), html("div", { class: "stage on-screen" }, this.reef, this.overlay, this.slider()), this.printed,
      html("p", { class: "muted on-screen" },
        "Drag to turn, and Shift-drag or right-drag to move. Click the view, then scroll to zoom. Double-click to go to a spot."));
    this.listen();
    this.measure();
    this.goHome();
  }

  tools() {
    return html("div", { class: "tools" },
      html("h3", {}, "In 3D"),
      choices({ colour: "True colour", class: "Class", height: "Height" }, "colour", (colouring) => this.change({ colouring })),
      toggle("Camera path", true, (showsPath) => this.change({ showsPath }), { id: "path" }),
      toggle("Fitted shape", true, (showsShape) => this.change({ showsShape })),
      rulerButton(this.reader),
      button("Reset view", () => this.goHome()),
      button("Save PNG", () => savePng("reef-3d.png", this.snapshot()), { class: "quiet" }));
  }

  /** Carries the view along the swim. */
  slider() {
    const { line } = DATA.transect;
    const slide = (event) => {
      const at = event.target.value * (line.length - 1);
      const below = Math.min(Math.floor(at), line.length - 2);
      this.goTo(plus(line[below], minus(line[below + 1], line[below]), at - below), 500 * this.cloud.cell, 0);
    };
    const range = { type: "range", min: 0, max: 1, step: "any", value: 0 };
    return line.length > 1 && html("input", { ...range, class: "along", "aria-label": "Move along the transect", title: "Move along the transect", oninput: slide });
  }

  listen() {
    const { reader, camera, cloud } = this;
    watchGestures(this.overlay, {
      drag: (dx, dy, sideways) => this.move(() => camera[sideways ? "slide" : "turn"](dx, dy)),
      zoom: (factor, x, y) => this.move(() => this.zoomAt(factor, x, y)),
      click: (x, y) => {
        const i = camera.pick(cloud, reader.hidden, x, y);
        reader.click(i < 0 ? null : cloud.point(i), reader.colonyById.get(cloud.colony[i]), this);
      },
      doubleClick: (x, y) => {
        const i = camera.pick(cloud, reader.hidden, x, y);
        if (i >= 0) this.glide({ target: cloud.point(i), range: Math.max(camera.range / 2, 40 * cloud.cell) }, GLIDE_MS);
      },
    });
    reader.on("classes tool", this.redraw);
    reader.on("select", (from) => {
      const colony = reader.selected;
      this.change({ shape: colony && fittedShape(colony, cloud) });
      if (colony && from !== this)
        this.glide({ target: [colony.x, colony.y, colony.z], range: 3.5 * colony.span + 50 * cloud.cell }, GLIDE_MS);
    });
    new ResizeObserver(() => this.move(() => this.measure())).observe(this.overlay);
    new IntersectionObserver(([entry]) => this.change({ inSight: entry.isIntersecting })).observe(this.overlay);
    // On paper the overlay's clear parts would come out white, and hide the reef.
    addEventListener("beforeprint", () => fill(this.printed, this.snapshot()));
  }

  measure() {
    if (this.overlay.clientWidth > 0) this.camera.set({ width: this.overlay.clientWidth, height: this.overlay.clientHeight });
  }

  change(changes) {
    Object.assign(this, changes).redraw();
  }

  move(step) {
    this.flight = null;
    step();
    this.redraw();
  }

  /** Zooms towards the spot under the pointer, as far as that lies on the level that the camera circles. */
  zoomAt(factor, x, y) {
    const { camera, cloud, top } = this;
    const range = clamp(camera.range / factor, 20 * cloud.cell, 5 * Math.max(top.extent.width, top.extent.height));
    const ray = camera.ray(x, y);
    const depth = (camera.target[2] - camera.eye[2]) / ray[2];
    const spot = depth > 0 && depth < 3 * camera.range ? plus(camera.eye, ray, depth) : camera.target;
    camera.set({ range, target: plus(spot, minus(camera.target, spot), range / camera.range) });
  }

  /** A long transect is seen from its start, because as a whole it would be a thread. */
  goHome() {
    const { left, width, height } = this.top.extent;
    const long = width > 4 * height;
    const shown = [...this.cloud.sample, ...POSES.map((pose) => pose.slice(1, 4))].filter(([x]) => !long || x < left + 3 * height);
    this.move(() => {
      this.camera.set({ heading: 1.05, pitch: 0.72 });
      if (shown.length > 1) this.camera.set(this.camera.framing(shown));
    });
  }

  /** Goes to a place on the map, no farther away than `range`. */
  goTo([x, y], range, duration = GLIDE_MS) {
    const i = this.top.pointAt(x, y);
    const z = i < 0 || duration === 0 ? this.groundNear(x, y) : this.cloud.point(i)[2];
    this.glide({ target: [x, y, z], range: Math.min(this.camera.range, range) }, duration);
  }

  /** A height that changes smoothly from place to place. */
  groundNear(x, y) {
    const weights = this.cloud.sample.map((point) => 1 / ((point[0] - x) ** 2 + (point[1] - y) ** 2 + (50 * this.cloud.cell) ** 2) ** 3);
    return sum(weights.map((weight, i) => weight * this.cloud.sample[i][2])) / sum(weights) || 0;
  }

  glide(to, duration) {
    const { target, range } = this.camera;
    const atOnce = duration === 0 || !this.inSight || matchMedia("(prefers-reduced-motion)").matches;
    if (atOnce) this.move(() => this.camera.set(to));
    else this.change({ flight: { from: { target, range }, to, start: performance.now(), duration } });
  }

  fly() {
    const { from, to, start, duration } = this.flight;
    const share = Math.min(1, (performance.now() - start) / duration);
    const eased = share * share * (3 - 2 * share);
    this.camera.set({ target: plus(from.target, minus(to.target, from.target), eased), range: from.range * (to.range / from.range) ** eased });
    if (share < 1) this.redraw();
    else this.flight = null;
  }

  draw() {
    if (this.flight) this.fly();
    if (this.inSight) this.paint();
  }

  paint() {
    const { camera, reader } = this;
    sharpen(this.overlay);
    sharpen(this.reef);
    const ratio = this.overlay.width / camera.width;
    this.renderer.draw(camera, this.colouring, reader.palette(), reader.tool ? 0 : (reader.selected?.id ?? 0));
    const context = this.overlay.getContext("2d");
    const project = (point) => camera.project(point);
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.clearRect(0, 0, camera.width, camera.height);
    if (this.showsPath) this.drawPath(context, project);
    if (this.showsShape && this.shape) drawShape(context, project, this.shape);
    if (this.colouring === "height") drawHeightKey(context, camera.width, this.cloud);
    reader.tool?.draw?.(context, project);
  }

  snapshot() {
    this.paint();
    return sheetOf([this.reef, this.overlay], () => [0, 0]);
  }

  drawPath(context, project) {
    const place = (pose) => project(pose.slice(1, 4));
    strokeLines(context, DATA.stretches.map((stretch) => stretch.poses.map(place)), INK.path, 1.5);
    for (const [name, pose] of [["start", POSES[0]], ["end", POSES.at(-1)]]) {
      const at = pose && place(pose);
      if (!at) continue;
      drawDot(context, at, INK.path);
      drawTag(context, [at[0] + (name === "start" ? -8 : 8), at[1] - 12], name, name === "start" ? 1 : 0);
    }
  }
}
