export default {
  template: `
    <div v-if="view" class="video-frame">
      <img :src="view.frame" alt="The lab's camera">
      <svg :viewBox="'0 0 ' + view.size.join(' ')" aria-hidden="true">
        <polygon v-for="outline in view.outlines" :points="outline.border.join(' ')" />
        <polyline v-for="trail in view.trails" class="trajector" :points="trail.join(' ')" />
      </svg>
      <span v-for="outline in view.outlines" class="overlay-label" :style="getLabelPosition(outline.border)"><bdi>{{ outline.name }}</bdi></span>
    </div>`,
  props: { view: Object },
  methods: {
    getLabelPosition(border) {
      const [xs, ys] = [0, 1].map((axis) => border.filter((_, i) => i % 2 === axis).map((v) => (100 * v) / this.view.size[axis]));
      return { left: `${(Math.min(...xs) + Math.max(...xs)) / 2}%`, top: `${Math.min(...ys)}%` };
    },
  },
};
