// Draws the cloud with WebGL. Each point is a small disc that lies in the surface, and discs that face upward take
// their detail from the mosaic.

const SPLAT_RADIUS = 0.95; // in cells
const COLOURINGS = ["colour", "class", "height"];

const SPLAT_VERTEX_SHADER = `#version 300 es
in vec3 position, normal;
in vec4 colour;
in float classId, colony;
uniform mat3 worldFromView; // the view's axes are right, up and ahead
uniform vec3 eye;
uniform vec2 viewSize, heights;
uniform float focal, near, radius, chosen, colouring;
uniform sampler2D palettes; // classes, then heights
flat out vec3 centre, facing, tint;
flat out vec4 photo;
flat out float detail;

void main() {
  vec4 kind = texelFetch(palettes, ivec2(classId, 0), 0);
  centre = (position - eye) * worldFromView;
  gl_Position = kind.a == 0.0 ? vec4(2, 2, 2, 1) : vec4(2.0 * focal * centre.xy / viewSize, centre.z - 2.0 * near, centre.z);
  gl_PointSize = max(1.5, 2.1 * radius * focal / centre.z);

  // Discs that are seen edge on are turned a little, or the rim of every colony would fray.
  vec3 sight = normalize(centre), n = normalize(normal + vec3(0, 0, 1e-3));
  facing = n * worldFromView;
  facing -= sight * max(0.0, dot(facing, sight) + 0.35);

  float level = clamp((position.z - heights.x) / (heights.y - heights.x), 0.0, 1.0);
  float lit = max(0.0, dot(n, normalize(worldFromView * vec3(-0.5, 0.3, -0.5) + vec3(0, 0, 0.8))));
  tint = colouring == 0.0 ? vec3(0.9 + 0.3 * lit)
       : (colouring == 1.0 ? kind : texelFetch(palettes, ivec2(255.0 * level, 1), 0)).rgb * (0.45 + 0.6 * lit);
  if (chosen > 0.0) tint *= colony == chosen ? 1.15 : 0.88;
  photo = vec4(colour.rgb, colour.a * smoothstep(0.35, 0.7, n.z));
  detail = colouring == 1.0 ? 0.6 : 0.0;
}`;

const SPLAT_FRAGMENT_SHADER = `#version 300 es
precision highp float;
flat in vec3 centre, facing, tint;
flat in vec4 photo;
flat in float detail;
uniform mat3 worldFromView;
uniform vec3 eye;
uniform vec2 viewSize;
uniform vec4 mosaicPlace; // left, top, width, minus the height
uniform float focal, radius, colouring;
uniform sampler2D mosaic;
out vec4 result;

void main() {
  vec3 ray = vec3((gl_FragCoord.xy - 0.5 * viewSize) / focal, 1.0);
  vec3 hit = ray * dot(facing, centre) / dot(facing, ray);
  float pixel = centre.z / focal;
  if (distance(hit, centre) > radius && radius > 1.2 * pixel) discard;
  vec2 place = ((eye + worldFromView * hit).xy - mosaicPlace.xy) / mosaicPlace.zw;
  vec4 fine = textureLod(mosaic, place, log2(pixel * float(textureSize(mosaic, 0).x) / mosaicPlace.z));
  vec3 seen = photo.rgb * (1.0 - photo.a * fine.a) + photo.a * fine.rgb;
  result = vec4(tint * (colouring == 0.0 ? seen : vec3(1.0 + detail * (seen.g - 0.5))), 1);
}`;

class SplatRenderer {
  /** `mosaic` is a raster. */
  constructor(gl, cloud, mosaic) {
    Object.assign(this, { gl, cloud, mosaic, program: gl.createProgram(), heights: heightPalette() });
    this.compile(gl.VERTEX_SHADER, SPLAT_VERTEX_SHADER);
    this.compile(gl.FRAGMENT_SHADER, SPLAT_FRAGMENT_SHADER);
    gl.linkProgram(this.program);
    if (!gl.getProgramParameter(this.program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(this.program));
    gl.useProgram(this.program);
    this.feed("position", cloud.position, 3, gl.FLOAT, false);
    this.feed("colour", cloud.colour, 4, gl.UNSIGNED_BYTE, true);
    this.feed("normal", cloud.normal, 4, gl.BYTE, true);
    this.feed("classId", Float32Array.from(cloud.classId), 1, gl.FLOAT, false);
    this.feed("colony", cloud.colony, 1, gl.FLOAT, false);
    this.uploadMosaic();
    this.addTexture("palettes", 1, gl.NEAREST);
    gl.enable(gl.DEPTH_TEST);
  }

  compile(type, source) {
    const shader = this.gl.createShader(type);
    this.gl.shaderSource(shader, source);
    this.gl.compileShader(shader);
    this.gl.attachShader(this.program, shader);
  }

  feed(name, values, size, type, normalised) {
    const { gl } = this;
    const attribute = gl.getAttribLocation(this.program, name);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, values, gl.STATIC_DRAW);
    gl.enableVertexAttribArray(attribute);
    gl.vertexAttribPointer(attribute, size, type, normalised, 0, 0);
  }

  uniform(name) {
    return this.gl.getUniformLocation(this.program, name);
  }

  addTexture(name, unit, filter) {
    const { gl } = this;
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, filter);
    gl.uniform1i(this.uniform(name), unit);
  }

  uploadMosaic() {
    const { gl } = this;
    let { picture } = this.mosaic;
    const scale = gl.getParameter(gl.MAX_TEXTURE_SIZE) / Math.max(picture.width, picture.height);
    if (scale < 1) {
      picture = html("canvas", { width: Math.floor(scale * picture.width), height: Math.ceil(scale * picture.height) });
      picture.getContext("2d").drawImage(this.mosaic.picture, 0, 0, picture.width, picture.height);
    }
    this.addTexture("mosaic", 0, gl.LINEAR_MIPMAP_LINEAR);
    gl.pixelStorei(gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL, true);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, picture);
    gl.pixelStorei(gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL, false);
    gl.generateMipmap(gl.TEXTURE_2D);
  }

  draw(camera, colouring, palette, chosen) {
    const { gl, cloud, mosaic } = this;
    const { width, height } = gl.canvas;
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, 256, 2, 0, gl.RGBA, gl.UNSIGNED_BYTE, Uint8Array.of(...palette, ...this.heights));
    gl.uniformMatrix3fv(this.uniform("worldFromView"), false, [...camera.right, ...camera.up, ...camera.ahead]);
    const uniforms = {
      eye: camera.eye,
      viewSize: [width, height],
      heights: [cloud.lowest, cloud.highest],
      mosaicPlace: [mosaic.left, mosaic.top, mosaic.width, -mosaic.height],
      focal: [CAMERA_FOCAL * height],
      near: [camera.near],
      radius: [SPLAT_RADIUS * cloud.cell],
      chosen: [chosen],
      colouring: [COLOURINGS.indexOf(colouring)],
    };
    for (const [name, values] of Object.entries(uniforms)) gl[`uniform${values.length}fv`](this.uniform(name), values);
    gl.viewport(0, 0, width, height);
    gl.clearColor(13 / 255, 31 / 255, 41 / 255, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.drawArrays(gl.POINTS, 0, cloud.count);
  }
}
