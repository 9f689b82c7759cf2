// Orthographic projection of the table frame (meters, z up), with a variable yaw.
const PITCH = 0.72;
export const [Z_SCALE, Y_SCALE] = [Math.cos(PITCH), Math.sin(PITCH)]; // screen lengths of a unit of z and of y

export class Projection {
  constructor(yaw, scale) {
    Object.assign(this, { cos: Math.cos(yaw), sin: Math.sin(yaw), scale });
  }

  getDepth([x, y]) {
    return x * this.sin + y * this.cos;
  }

  project([x, y, z]) {
    return [(x * this.cos - y * this.sin) * this.scale, -(this.getDepth([x, y]) * Y_SCALE + z * Z_SCALE) * this.scale];
  }

  // Returns the [x, y] displacement in the table plane that projects to this screen displacement.
  unproject(right, down) {
    const [u, v] = [right / this.scale, -down / this.scale / Y_SCALE];
    return [u * this.cos + v * this.sin, v * this.cos - u * this.sin];
  }

  formatPoints(corners) {
    return corners.map((corner) => this.project(corner).map((value) => value.toFixed(1))).join(" ");
  }

  // Returns an object's polygons relative to its center, in back-to-front order.
  buildFaces({ shape, width, height, color }) {
    const sideCount = shape === "box" ? 4 : 24;
    const radius = width * (shape === "box" ? 0.62 : 0.5);
    const getAngle = (i) => 0.35 + (2 * Math.PI * (i + 0.5)) / sideCount;
    const getCorner = (i, r, z) => [r * Math.cos(getAngle(i)), r * Math.sin(getAngle(i)), z];
    const [getBottomCorner, getTopCorner] = [(i) => getCorner(i, radius, -height / 2), (i) => getCorner(i, shape === "cone" ? 0 : radius, height / 2)];
    const sideIndices = [...Array(sideCount).keys()];
    const sideFaces = sideIndices
      .map((i) => ({ i, normal: getCorner(i + 0.5, 1, 0) }))
      .sort((a, b) => this.getDepth(b.normal) - this.getDepth(a.normal))
      .map(({ i, normal }) => ({
        points: this.formatPoints([getBottomCorner(i), getBottomCorner(i + 1), getTopCorner(i + 1), getTopCorner(i)]),
        fill: `color-mix(in srgb, ${color}, black ${Math.round(16 + (16 * this.project(normal)[0]) / this.scale)}%)`,
      }));
    return [...sideFaces, { points: this.formatPoints(sideIndices.map(getTopCorner)), fill: `color-mix(in srgb, ${color}, white 22%)` }];
  }
}
