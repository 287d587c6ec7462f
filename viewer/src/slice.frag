#version 300 es
// One pixel of a slice. Each layer keeps its own grid, and is windowed and coloured here, so that
// no control has to upload a volume again.
precision highp float;
precision highp int;
uniform highp sampler3D scan;
uniform highp sampler3D heatmap;
uniform highp sampler3D labels;
uniform highp sampler2D heatColours;
uniform mat4 toScan;
uniform mat4 toHeatmap;
uniform mat4 toLabels;
uniform vec2 window;
uniform float heatOpacity;
uniform float regionOpacity;
uniform vec3 regionColours[16];
uniform vec3 outlineColour;
uniform float outlineWidth;
uniform int outlined; // One bit for each label value that lies inside the outline.
in vec3 texPos;
out vec4 color;

float valueAt(highp sampler3D layer, vec3 at) {
  return at == clamp(at, 0.0, 1.0) ? textureLod(layer, at, 0.0).r : 0.0;
}

int labelAt(vec3 at) {
  return int(255.0 * valueAt(labels, at) + 0.5);
}

int isOutlined(vec3 at) {
  return (outlined >> labelAt(at)) & 1;
}

void main() {
  vec4 here = vec4(texPos, 1.0);
  vec3 at = (toLabels * here).xyz;
  vec3 across = dFdx(at) * outlineWidth, up = dFdy(at) * outlineWidth;
  float grey = valueAt(scan, (toScan * here).xyz);
  vec3 rgb = vec3(clamp((grey - window.x) / (window.y - window.x), 0.0, 1.0));

  if (heatOpacity > 0.0) { // As writers/overlay.py blends it: weak evidence fades out.
    float heat = valueAt(heatmap, (toHeatmap * here).xyz);
    rgb = mix(rgb, textureLod(heatColours, vec2(heat, 0.5), 0.0).rgb, min(4.0 * heat, 1.0) * heatOpacity);
  }
  int label = labelAt(at);
  if (label > 0) {
    rgb = mix(rgb, regionColours[min(label, 15)], regionOpacity);
    int around = isOutlined(at - across) & isOutlined(at + across) & isOutlined(at - up) & isOutlined(at + up);
    if (isOutlined(at) > around) rgb = outlineColour;
  }
  color = vec4(rgb, 1.0);
}
