import { interpolate, Playhead } from "playhead";
import { Y_SCALE, Z_SCALE, Projection } from "projection";

const [WIDTH, HEIGHT] = [1000, 590];
const TABLE_HALF_SIZE_M = [0.5, 0.33]; // of the virtual table, in meters
const KEY_STEP_M = 0.02;
const MAX_LIFT_M = 0.3;
const SAMPLE_PERIOD_MS = 50;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const quoteCsv = (text) => `"${text.replaceAll('"', '""')}"`;

export default {
  components: { Playhead },
  template: `
    <div class="stage">
      <svg ref="svg" viewBox="${-WIDTH / 2} ${-HEIGHT * 0.57} ${WIDTH} ${HEIGHT}" role="group" tabindex="0"
        aria-label="The table. Left and right arrows turn it." :class="{ recording: isRecording }"
        @pointerdown="startDrag($event, null)" @pointermove="drag" @pointerup="endDrag" @pointercancel="endDrag"
        @keydown.self.left.prevent="yaw -= 0.15" @keydown.self.right.prevent="yaw += 0.15">
        <polygon class="table edge" :points="getTableCorners(-0.025)" /><polygon class="table" :points="getTableCorners(0)" />
        <polyline v-for="line in grid" class="gridline" :points="line" />
        <template v-for="path in paths">
          <polyline class="path shadow" :points="path.shadow" /><polyline class="path" :points="path.line" />
          <circle class="start" :cx="path.start[0]" :cy="path.start[1]" r="7" />
        </template>
        <template v-for="item in sortedObjects">
          <ellipse :class="['footprint', item.role]" :cx="item.footprint[0]" :cy="item.footprint[1]" :rx="item.radius * 1.35"
            :ry="item.radius * 1.35 * ${Y_SCALE}" />
          <line class="height-guide" :x1="item.footprint[0]" :y1="item.footprint[1]" :x2="item.center[0]" :y2="item.center[1]" />
        </template>
        <g v-for="item in sortedObjects" :key="item.index" :transform="'translate(' + item.center + ')'"
          :class="['object', item.role, { editable }]" :tabindex="editable ? 0 : undefined"
          :role="editable ? 'application' : 'img'" :aria-label="item.name || 'An object'" :data-index="item.index"
          @pointerdown.stop="startDrag($event, item.index)" @keydown="onKeyDown($event, item.index)">
          <template v-if="item.shape === 'ball'">
            <circle :r="item.radius" :style="{ fill: item.color }" />
            <circle :r="item.radius" fill="url(#gloss)" />
          </template>
          <polygon v-else v-for="face in faces[item.index]" :points="face.points"
            :style="{ fill: face.fill, stroke: face.fill }" />
          <image v-if="item.thumbnail" :href="item.thumbnail" :x="-item.radius * 0.7" :y="-item.radius * 0.6"
            :width="item.radius * 1.4" :height="item.radius * 1.4" />
          <text :y="item.bottom + 24">{{ item.name }}</text>
          <g v-if="editable" class="lift-handle" :transform="'translate(0,' + (-item.bottom - 20) + ')'"
            @pointerdown.stop="startDrag($event, item.index, true)">
            <circle r="17" /><path d="M-6 -2 0 -9 6 -2M-6 3 0 10 6 3" /><title>Drag to lift</title>
          </g>
        </g>
        <radialGradient id="gloss" cx="0.35" cy="0.3" r="0.8">
          <stop stop-color="#fff" stop-opacity="0.55" /><stop offset="0.45" stop-color="#fff" stop-opacity="0" />
          <stop offset="1" stop-opacity="0.35" />
        </radialGradient>
      </svg>
      <playhead v-if="duration" :key="layoutVersion" v-model="time" :duration="duration" :autoplay="autoplay" />
    </div>`,
  props: { objects: Array, editable: Boolean, autoplay: Boolean },
  data: () => ({ yaw: 0.13, time: 0, editedPositions: null, isRecording: false, layoutVersion: 0 }),
  watch: {
    objects: {
      handler() {
        // Every prop update creates a new array. Reset only if the content changed, so a drag survives.
        const layout = JSON.stringify(this.objects.map((item) => item.track));
        if (layout !== this.layout) Object.assign(this, { layout, editedPositions: null, time: 0, layoutVersion: this.layoutVersion + 1 });
      },
      immediate: true,
    },
  },
  unmounted() {
    clearInterval(this.timer);
  },
  computed: {
    // The virtual table has a fixed size. Any other is fitted to its tracks.
    bounds() {
      const rows = this.objects.flatMap((item) => item.track);
      if (this.editable || !rows.length) return { center: [0, 0], half: TABLE_HALF_SIZE_M, floor: 0 };
      const ranges = [1, 2].map((i) => rows.reduce(([a, b], row) => [Math.min(a, row[i]), Math.max(b, row[i])], [1e9, -1e9]));
      const scale = Math.max(0.7, ...ranges.map(([a, b], i) => ((b - a) / 2 + 0.1) / TABLE_HALF_SIZE_M[i]));
      return {
        center: ranges.map(([a, b]) => (a + b) / 2),
        half: TABLE_HALF_SIZE_M.map((half) => half * scale),
        floor: Math.min(...this.objects.map((item) => item.track[0][3] - item.height / 2)),
      };
    },
    view() {
      return new Projection(this.yaw, (0.46 * WIDTH) / this.bounds.half[0] / (1 + 0.3 * Math.abs(Math.sin(this.yaw))));
    },
    duration() {
      return this.editedPositions ? 0 : Math.max(0, ...this.objects.map((item) => item.track.at(-1)[0]));
    },
    positions() {
      return this.editedPositions ?? this.objects.map((item) => interpolate(item.track, this.time));
    },
    faces() {
      return this.objects.map((item) => this.view.buildFaces(item));
    },
    sortedObjects() {
      const { view } = this;
      const getDrawOrder = ({ index }) => this.positions[index][2] * Y_SCALE - view.getDepth(this.positions[index]) * Z_SCALE;
      return this.objects
        .map((item, index) => {
          const [x, y, z] = this.toStageFrame(this.positions[index]);
          const radius = (item.width / 2) * view.scale;
          const bottom = item.shape === "ball" ? radius : (item.height / 2) * Z_SCALE * view.scale + radius * Y_SCALE;
          const role = this.editedPositions ? "" : item.role;
          return { ...item, index, role, radius, bottom, center: view.project([x, y, z]), footprint: view.project([x, y, 0]) };
        })
        .sort((a, b) => getDrawOrder(a) - getDrawOrder(b));
    },
    paths() {
      return (this.editedPositions ? [] : this.objects)
        .map((item) => item.track.map((row) => this.toStageFrame(row.slice(1))))
        .filter((path) => path.some((point) => Math.hypot(...point.map((value, i) => value - path[0][i])) > 0.04))
        .map((path) => ({
          line: this.view.formatPoints(path),
          shadow: this.view.formatPoints(path.map(([x, y]) => [x, y, 0])),
          start: this.view.project(path[0]),
        }));
    },
    grid() {
      const [a, b] = this.bounds.half;
      const getGridTicks = (half) => [...Array(2 * Math.floor(half / 0.101) + 1).keys()].map((i, _, all) => (i - all.length / 2 + 0.5) / 10);
      return [
        ...getGridTicks(a).map((x) => this.view.formatPoints([[x, -b, 0], [x, b, 0]])),
        ...getGridTicks(b).map((y) => this.view.formatPoints([[-a, y, 0], [a, y, 0]])),
      ];
    },
  },
  methods: {
    toStageFrame([x, y, z]) {
      const { center, floor } = this.bounds;
      return [x - center[0], y - center[1], z - floor];
    },
    getTableCorners(z) {
      const [a, b] = this.bounds.half;
      return this.view.formatPoints([[-a, -b, z], [a, -b, z], [a, b, z], [-a, b, z]]);
    },
    startDrag(event, index, isLifting = false) {
      this.$refs.svg.setPointerCapture(event.pointerId);
      this.dragState = { index: this.editable ? index : null, isLifting, x: event.clientX, y: event.clientY };
    },
    drag(event) {
      if (!this.dragState) return;
      const { index, isLifting, x, y } = this.dragState;
      const zoom = this.$refs.svg.getScreenCTM().a;
      const [right, down] = [(event.clientX - x) / zoom, (event.clientY - y) / zoom];
      Object.assign(this.dragState, { x: event.clientX, y: event.clientY });
      if (index === null) this.yaw += right / 300;
      else this.moveObject(index, right, down, isLifting || event.shiftKey);
    },
    endDrag() {
      this.dragState = null;
    },
    onKeyDown(event, index) {
      if (!this.editable || !ARROWS[event.key]) return;
      event.preventDefault();
      const [right, down] = ARROWS[event.key].map((direction) => direction * KEY_STEP_M * this.view.scale);
      this.moveObject(index, right, down * Y_SCALE, event.shiftKey);
      // Passing another object reorders the elements, which drops the focus.
      this.$nextTick(() => this.$el.querySelector(`[data-index="${index}"]`).focus());
    },
    // Moves an object by a screen displacement. It rises over any object that it overlaps.
    moveObject(index, right, down, isLifting) {
      this.editedPositions = this.positions.map((position) => [...position]);
      const [position, { width, height }] = [this.editedPositions[index], this.objects[index]];
      const getSupportedHeight = () => {
        const supportHeights = this.objects.map((other, i) => {
          const [x, y, z] = this.editedPositions[i];
          const overlap = 1 - (2 * Math.hypot(x - position[0], y - position[1])) / (width + other.width);
          const isBelow = i !== index && z - other.height / 2 < Math.max(position[2] - height / 2, 0) + 0.005;
          return isBelow ? (z + other.height / 2) * Math.sin((Math.PI / 2) * clamp(2 * overlap, 0, 1)) : 0;
        });
        return Math.max(...supportHeights) + height / 2;
      };
      let lift = Math.max(position[2] - getSupportedHeight(), 0);
      if (isLifting) lift = clamp(lift - down / this.view.scale / Z_SCALE, 0, MAX_LIFT_M);
      else this.view.unproject(right, down).forEach((step, i) => (position[i] = clamp(position[i] + step, width / 2 - TABLE_HALF_SIZE_M[i], TABLE_HALF_SIZE_M[i] - width / 2)));
      position[2] = getSupportedHeight() + lift;
    },
    formatRows(time) {
      const formatLengths = (item, i) => [...this.positions[i], item.width, item.height].map((value) => value.toFixed(4));
      return this.objects.map((item, i) => [time.toFixed(3), quoteCsv(item.id), ...formatLengths(item, i)].join());
    },
    startRecording() {
      const startMs = performance.now();
      this.editedPositions = this.positions;
      this.recordedRows = this.formatRows(0);
      this.isRecording = true;
      this.timer = setInterval(() => this.recordedRows.push(...this.formatRows((performance.now() - startMs) / 1000)), SAMPLE_PERIOD_MS);
    },
    // Returns a tracks file of the recording, or of the current positions if none was started.
    stopRecording() {
      const rows = this.isRecording ? this.recordedRows : this.formatRows(0);
      clearInterval(this.timer);
      this.isRecording = false;
      return new Blob([["t,object,x,y,z,width,height", ...rows].join("\n")]);
    },
  },
};
