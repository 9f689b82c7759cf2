export default {
  template: `<q-btn outline dense no-caps color="primary" icon="play_arrow" class="audio-button" :label="caption"
    :aria-label="label" @click="play" />`,
  props: { sound: String, label: String, caption: String, autoplay: Boolean },
  mounted() {
    // A browser may refuse sound that nobody clicked for. The button still plays it.
    if (this.autoplay) this.play().catch(() => {});
  },
  methods: {
    play() {
      return new Audio(this.sound).play();
    },
  },
};
