import { Projection } from "projection";

export default {
  template: `
    <svg viewBox="-50 -50 100 100" role="img" :aria-label="stageObject.name">
      <circle v-if="stageObject.shape === 'ball'" r="30" :style="{ fill: stageObject.color }" />
      <polygon v-else v-for="face in faces" :points="face.points" :style="{ fill: face.fill, stroke: face.fill }" />
    </svg>`,
  props: { stageObject: Object },
  computed: {
    faces() {
      return new Projection(0, 520).buildFaces(this.stageObject);
    },
  },
};
