import { interpolate, Playhead } from "playhead";

export default {
  components: { Playhead },
  template: `
    <div>
      <div class="video-frame">
        <img :src="frame" alt="The recording">
        <svg viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">
          <polyline v-for="trace in traces" :class="trace.role" :points="trace.points.join(' ')" />
        </svg>
        <span v-for="(trace, i) in traces" :class="['overlay-label', trace.role]" :style="labelPositions[i]"><bdi>{{ trace.name }}</bdi></span>
      </div>
      <playhead v-if="frames.length > 1" v-model="time" :duration="frames.at(-1)[0]" autoplay />
    </div>`,
  props: { frames: Array, traces: Array },
  data: () => ({ time: 0 }),
  computed: {
    frame() {
      return (this.frames.findLast(([time]) => time <= this.time) ?? this.frames[0])[1];
    },
    rows() {
      return this.traces.map(({ times, points }) => times.map((time, i) => [time, points[2 * i], points[2 * i + 1]]));
    },
    labelPositions() {
      return this.rows.map((rows) => interpolate(rows, this.time)).map(([x, y]) => ({ left: `${100 * x}%`, top: `${100 * y}%` }));
    },
  },
};
