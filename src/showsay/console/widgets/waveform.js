const BAR_COUNT = 140;

export default {
  template: `
    <div class="waveform">
      <q-btn round flat dense color="primary" icon="volume_up" aria-label="Play the speech" @click="play(0, duration)" />
      <div class="timeline">
        <svg viewBox="0 -1 ${BAR_COUNT} 2" preserveAspectRatio="none" aria-hidden="true">
          <rect v-for="(peak, i) in peaks" :x="i + 0.15" :y="-peak" width="0.7" :height="2 * peak" />
        </svg>
        <button v-for="word in duration ? words : []" type="button" :class="['word', word.role]"
          :style="{ left: toPercent(word.start), width: toPercent(word.end - word.start) }"
          :title="word.name + ': ' + word.start.toFixed(2) + ' to ' + word.end.toFixed(2) + ' s'"
          @click="play(word.start, word.end)"><bdi>{{ word.name }}</bdi></button>
      </div>
    </div>`,
  props: { sound: String, words: Array },
  data: () => ({ peaks: [], duration: 0 }),
  async mounted() {
    const wav = await (await fetch(this.sound)).arrayBuffer();
    this.buffer = await new OfflineAudioContext(1, 1, 16000).decodeAudioData(wav);
    const samples = this.buffer.getChannelData(0).map(Math.abs);
    const size = Math.ceil(samples.length / BAR_COUNT);
    const peaks = [...Array(BAR_COUNT).keys()].map((i) => Math.max(1e-6, ...samples.subarray(i * size, (i + 1) * size)));
    this.peaks = peaks.map((peak) => 0.02 + (0.9 * peak) / Math.max(...peaks));
    this.duration = this.buffer.duration;
  },
  unmounted() {
    this.context?.close();
  },
  methods: {
    toPercent(seconds) {
      return `${(100 * seconds) / this.duration}%`;
    },
    play(start, end) {
      this.context ??= new AudioContext();
      this.source?.stop();
      this.source = new AudioBufferSourceNode(this.context, { buffer: this.buffer });
      this.source.connect(this.context.destination);
      this.source.start(0, start, end - start);
    },
  },
};
