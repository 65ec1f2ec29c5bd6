export interface NamedMount {
  name: string;
  path: string;
}

export const isBelow = (inner: NamedMount, outer: NamedMount): boolean => inner.path.startsWith(`${outer.path}/`);

export const nestedMountMessage = (inner: NamedMount, outer: NamedMount): string =>
  `${inner.name} is mounted at ${inner.path}, below ${outer.name} at ${outer.path}. While it is there, ${outer.name} ` +
  'cannot be unmounted or shrunk. To keep them independent, choose paths that are side by side.';
