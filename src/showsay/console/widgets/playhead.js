// Play, pause and a slider. The parent owns the time, as v-model.
export const Playhead = {
  template: `
    <div class="playhead">
      <q-btn round flat dense color="primary" :icon="playing ? 'pause' : 'play_arrow'"
        :aria-label="playing ? 'Pause' : 'Play the movement'" @click="playing ? (playing = false) : play()" />
      <input type="range" min="0" :max="duration" step="0.05" :value="modelValue" aria-label="Time"
        @input="playing = false; $emit('update:modelValue', +$event.target.value)">
      <span class="muted small">{{ modelValue.toFixed(1) }} s</span>
    </div>`,
  props: { modelValue: Number, duration: Number, autoplay: Boolean },
  emits: ["update:modelValue"],
  data: () => ({ playing: false }),
  mounted() {
    if (this.autoplay) this.play();
  },
  unmounted() {
    this.playing = false;
  },
  methods: {
    play() {
      const startMs = performance.now() - (this.modelValue < this.duration - 0.05 ? 1000 * this.modelValue : 0);
      const step = () => {
        if (!this.playing) return;
        const time = Math.min((performance.now() - startMs) / 1000, this.duration);
        this.$emit("update:modelValue", time);
        this.playing = time < this.duration;
        requestAnimationFrame(step);
      };
      this.playing = true;
      step();
    },
  },
};

// Linearly interpolates rows of [t, ...values] at `time`, and returns the values.
export function interpolate(rows, time) {
  const nextIndex = rows.findIndex((row) => row[0] > time);
  if (nextIndex < 1) return rows.at(nextIndex).slice(1);
  const [a, b] = [rows[nextIndex - 1], rows[nextIndex]];
  return a.slice(1).map((value, i) => value + ((b[i + 1] - value) * (time - a[0])) / (b[0] - a[0]));
}
